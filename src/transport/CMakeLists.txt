target_sources(
  ferry
  PRIVATE
  network.cpp
  shared_file.cpp
  shm/ring.cpp
  shm/shm_transport.cpp
)
