target_sources(ferry PRIVATE array_failures.cpp buffer_allocator.cpp buffers.cpp device_table.cpp hazard_tracker.cpp
                             poison_table.cpp relay.cpp service.cpp transfers.cpp transfers_in_bulk.cpp)
