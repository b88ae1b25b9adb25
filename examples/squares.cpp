#include <ferry/ferry.hpp>
#include <iostream>

double square(double x) { return x * x; }  // knows nothing of ferry

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);  // a target on each core, or on each rank of mpirun
  std::cout << ferry::call(ferry::targets().front(), square, 1.5) << '\n';
  for (double y : ferry::map(ferry::targets(), square, std::vector{1.0, 2.0, 3.0})) std::cout << y << '\n';
}
