// Buffers that change places. The comment on each loop gives what it must be said to read and write.
#include <cmath>
#include <iostream>
#include <utility>
#include <vector>

namespace {

using numbers = std::vector<double>;
constexpr std::size_t size = 2000;

double swapped_once() {
  numbers from(size, 1.0);
  numbers to(size, 2.0);
  std::swap(from, to);
  for (std::size_t i = 0; i < size; ++i) to[i] = std::sin(from[i]);  // in: from; out: to
  return to[1];
}

double swapped_each_step() {
  numbers from(size, 1.0);
  numbers to(size, 2.0);
  for (int step = 0; step < 5; ++step) {
    for (std::size_t i = 1; i < size - 1; ++i) to[i] = from[i - 1] + from[i + 1];  // in: from; out: to
    std::swap(from, to);
  }
  for (std::size_t i = 0; i < size; ++i) to[i] += from[i];  // in: from; inout: to
  for (double& each : from) each = 0;                       // out: from
  return to[1] + from[1];
}

void swapped_pointers(double* from, double* to) {
  for (int step = 0; step < 5; ++step) {
    for (std::size_t i = 0; i < size; ++i) to[i] = from[size - 1 - i];  // in: from; out: to
    double* const spare = from;
    from = to;
    to = spare;
  }
}

void chosen_by_parity(double* even, double* odd) {
  for (int step = 0; step < 5; ++step) {
    const double* const from = step % 2 == 0 ? even : odd;
    double* const to = step % 2 == 0 ? odd : even;
    for (std::size_t i = 0; i < size; ++i) to[i] = from[i] / 2;  // in: from; out: to
  }
}

struct fields {
  numbers old = numbers(size, 1.0);
  numbers next = numbers(size);
};

void swapped_members(fields& grid) {
  for (int step = 0; step < 5; ++step) {
    grid.old.swap(grid.next);
    for (std::size_t i = 0; i < size; ++i) grid.next[i] = grid.old[i] + 1;  // in: grid.old; out: grid.next
  }
}

void written_and_carried(numbers& values) {
  for (std::size_t i = 0; i < size; ++i) values[i / 2] = values[size - 1 - i] + values[0];  // inout: values
}

}  // namespace

int main() {
  fields grid;
  // Through pointers, so that the names are the functions' own.
  for (auto* const volatile each : {swapped_pointers, chosen_by_parity}) each(grid.old.data(), grid.next.data());
  swapped_members(grid);
  numbers values(size, 1.0);
  written_and_carried(values);
  std::cout << swapped_once() + swapped_each_step() + grid.next[1] + values[1] << '\n';
}
