// What ferry's loops and their baselines work on.
#pragma once

#include "../global/problems.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <vector>

namespace bench {

/// Elements that each join `corners` nodes.
struct mesh {
  [[nodiscard]] std::size_t elements() const { return nodes_of.size() / corners; }

  std::size_t nodes;
  std::size_t corners;
  std::vector<int> nodes_of;
};

/// The nodes of a cube in a fair order, as a mesh generator leaves them: near ones have near numbers, with no pattern.
/// Each element is given by the corners of a cell that it joins, whose bits are their steps along the three axes.
inline mesh mesh_of_cube(std::size_t side, const std::vector<std::vector<unsigned>>& elements_of_cell) {
  constexpr std::size_t shuffled_run = 64;
  mesh made{side * side * side, elements_of_cell.front().size(), {}};
  std::vector<int> number_of(made.nodes);
  std::iota(number_of.begin(), number_of.end(), 0);
  std::mt19937 random(1);
  for (std::size_t first = 0; first + shuffled_run <= made.nodes; first += shuffled_run) {
    std::ranges::shuffle(std::span(number_of).subspan(first, shuffled_run), random);
  }
  for (std::size_t node = 0; node < made.nodes; ++node) {
    if (std::max({node % side, node / side % side, node / side / side}) == side - 1) continue;
    for (const std::vector<unsigned>& element : elements_of_cell) {
      for (const unsigned corner : element) {
        made.nodes_of.push_back(number_of[node + (corner & 1U) + side * ((corner >> 1U & 1U) + side * (corner >> 2U))]);
      }
    }
  }
  return made;
}

/// The edges of tetrahedra: 14 meet at a node.
inline mesh edges_of_cube(std::size_t side) {
  return mesh_of_cube(side, {{0, 1}, {0, 2}, {0, 3}, {0, 4}, {0, 5}, {0, 6}, {0, 7}});
}

inline mesh hexahedra_of_cube(std::size_t side) { return mesh_of_cube(side, {{0, 1, 3, 2, 4, 5, 7, 6}}); }

inline constexpr double stiffness = 0.125;

/// Of a grid's cells and a mesh's nodes. Sums of these are exact, so that all sides must agree on the forces.
inline std::vector<double> start_values(std::size_t count) {
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<double>(1 + i % 17);
  return values;
}

/// Each edge pulls its ends together, and each hexahedron pushes on its corners.
inline void expect_forces(const mesh& of, std::span<const double> found) {
  const std::vector<double> x = start_values(of.nodes);
  std::vector<double> force(of.nodes);
  for (std::size_t element = 0; element < of.elements(); ++element) {
    const std::span nodes = std::span(of.nodes_of).subspan(element * of.corners, of.corners);
    double sum = 0;
    for (const int node : nodes) sum += x[static_cast<std::size_t>(node)];
    for (const int node : nodes) {
      const auto at = static_cast<std::size_t>(node);
      force[at] += stiffness * (of.corners == 2 ? sum - 2 * x[at] : sum);
    }
  }
  expect(std::ranges::equal(found, force));
}

/// The Laplacian of a cube, and a right-hand side for which every unknown is 1.
struct csr_problem {
  explicit csr_problem(std::size_t side) : b(side * side * side) {
    starts.resize(b.size() + 1);
    for (const cg::entry& each : cg::laplacian(side, 0, b.size())) {
      columns.push_back(static_cast<int>(each.column));
      values.push_back(each.value);
      starts[each.row + 1] = static_cast<int>(values.size());
      b[each.row] += each.value;
    }
  }

  std::vector<int> starts;
  std::vector<int> columns;
  std::vector<double> values;
  std::vector<double> b;
};

/// One for each size, made when it is first asked for.
template <class Problem>
class by_size {
 public:
  template <class... Arguments>
  Problem& at(std::size_t size, Arguments&... arguments) {
    return made_.try_emplace(size, size, arguments...).first->second;
  }

 private:
  std::map<std::size_t, Problem> made_;
};

}  // namespace bench
