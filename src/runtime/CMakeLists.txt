target_sources(ferry PRIVATE completion.cpp context.cpp errors/exceptions.cpp errors/uncollected.cpp
                             launch/child_process.cpp launch/cluster.cpp launch/job_signals.cpp launch/launch.cpp
                             launch/local_host.cpp launch/local_target.cpp launch/placement.cpp launch/settings.cpp
                             loss_handler.cpp messenger.cpp process_table.cpp progress_engine.cpp progress_thread.cpp
                             request_table.cpp service_table.cpp sync/completion_pool.cpp sync/exit_gate.cpp
                             sync/scheduler.cpp sync/stack_pool.cpp termination.cpp trace/recorder.cpp
                             trace/timeline.cpp trace_collector.cpp wait_watch.cpp)
