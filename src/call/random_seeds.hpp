// The C library's random numbers. The host draws what a serial program does, and each target a sequence of its own,
// which depends only on the program's seed and the target's rank.
//
// The library defines `srand`, `srandom` and `srand48` in front of the C library's, to hear of a seed that the host
// sets while its runtime lives.
#pragma once

namespace ferry::detail {

/// For a target as it joins. It starts from whatever seed the program has set so far.
void seed_apart(int rank);

}  // namespace ferry::detail
