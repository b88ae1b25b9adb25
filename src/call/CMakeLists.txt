target_sources(ferry PRIVATE call_job.cpp call_messages.cpp callback_thread.cpp collective/map.cpp
                             collective/map_plan.cpp collective/tree.cpp continuation.cpp deadlock_watch.cpp
                             device_memory.cpp inbox.cpp object_table.cpp outbox.cpp pending_writes.cpp posts.cpp
                             preconditions.cpp random_seeds.cpp service.cpp short_messages.cpp use_index.cpp
                             when_state.cpp)
