#include "mixed/twins.hpp"

#include <ferry/call.hpp>
#include <ferry/fn.hpp>

static int namesake() { return 2; }

int call_second_namesake(ferry::target where) { return ferry::call(where, ferry::fn<namesake>); }
