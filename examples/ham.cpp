// A program for HAM-Offload, which builds as it is with `ferry::ham`.
#include <ham/offload.hpp>

namespace offload = ham::offload;

double sum(offload::buffer_ptr<double> x, std::size_t n) {
  double total = 0;
  for (std::size_t i = 0; i < n; ++i) total += x[i];
  return total;
}

int main() {
  const offload::node_t node = 1;
  const std::vector<double> values(1000, 2.0);
  offload::buffer_ptr<double> x = offload::allocate<double>(node, values.size());
  offload::put(values.data(), x, values.size());
  std::cout << offload::sync(node, f2f(&sum, x, values.size())) << '\n';
  offload::free(x);
}
