#include "commands.hpp"

#include <ferry/error.hpp>

void command::advise(const advise_request& /*request*/) {
  throw ferry::error(
      "ferry: this build has no advisor. Build ferry again with LLVM 19 and libdw, as from: apt install clang-19 "
      "llvm-19-dev libdw-dev");
}
