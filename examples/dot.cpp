#include <ferry/ferry.hpp>

#include <iostream>
#include <numeric>
#include <span>
#include <vector>

double dot(std::span<const double> x, std::span<const double> y) {  // knows nothing of ferry
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);  // in a target process this serves calls and never returns
  const ferry::target t = ferry::targets().front();

  const std::vector<double> x(1000, 2.0);
  const ferry::buffer<double> y(t, x.size());  // memory on t
  ferry::copy(x, y);
  ferry::future<double> d = ferry::async(t, dot, x, y);  // x is sent; y is already there
  std::cout << d.get() << '\n';
}
