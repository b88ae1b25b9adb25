// Times a thread by sampling its stack. The timers run on its CPU time, so they never cut a sleep short.
#pragma once

#include "record_file.hpp"

namespace advisor {

/// Samples the calling thread from now on. Call it once.
void start_sampling(record_file& file);

/// Keeps the signal handler from appending to the file meanwhile.
class sampling_pause {
 public:
  sampling_pause();
  ~sampling_pause();
  sampling_pause(const sampling_pause&) = delete;
  sampling_pause& operator=(const sampling_pause&) = delete;
};

}  // namespace advisor
