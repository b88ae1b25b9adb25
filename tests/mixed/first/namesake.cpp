#include "mixed/twins.hpp"

#include <ferry/call.hpp>
#include <ferry/fn.hpp>

static int namesake() { return 1; }

int call_first_namesake(ferry::target where) { return ferry::call(where, ferry::fn<namesake>); }
