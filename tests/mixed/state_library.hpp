#pragma once

extern double library_exported;

void set_library_private(double value);
double read_library_private();
double read_library_exported();
