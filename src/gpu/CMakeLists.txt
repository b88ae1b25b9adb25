target_sources(ferry PRIVATE assignment.cpp completion_poller.cpp device_server.cpp directory.cpp service.cpp
                             targets.cpp)
