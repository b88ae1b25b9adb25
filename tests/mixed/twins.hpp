// Each of these calls a `static` function whose name another also has.
#pragma once

#include <ferry/target.hpp>

int call_first_twin(ferry::target where);
int call_second_twin(ferry::target where);

// The source files of these two have one name as well.
int call_first_namesake(ferry::target where);
int call_second_namesake(ferry::target where);
