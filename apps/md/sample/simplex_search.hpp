#pragma once

#include <functional>
#include <vector>

namespace md {

/// Nelder and Mead's method, for a function with kinks. It is started again wherever it stalls.
std::vector<double> minimum_near(std::vector<double> start,
                                 const std::function<double(const std::vector<double>&)>& function);

}  // namespace md
