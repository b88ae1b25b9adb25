// A library that is loaded at run time, and takes ferry from the program.
#include <ferry/call.hpp>

extern "C" int plugin_triple(int x) { return 3 * x; }

extern "C" int plugin_call(ferry::target where) {
  return ferry::call(where, [] { return 42; });
}
