#include "mixed/state_library.hpp"

namespace {
double library_private = 0;
}

double library_exported = 0;

void set_library_private(double value) { library_private = value; }
double read_library_private() { return library_private; }
double read_library_exported() { return library_exported; }
