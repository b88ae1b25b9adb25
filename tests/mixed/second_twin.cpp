#include "mixed/twins.hpp"

#include <ferry/call.hpp>
#include <ferry/fn.hpp>

static int twin() { return 2; }

int call_second_twin(ferry::target where) { return ferry::call(where, ferry::fn<twin>); }
