#include "dynamics.hpp"

#include <ferry/ferry.hpp>

#include <cmath>
#include <functional>

using std::size_t;

namespace {

FERRY_INLINE vector3 operator+(vector3 a, vector3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
FERRY_INLINE vector3 operator*(double factor, vector3 a) { return {factor * a.x, factor * a.y, factor * a.z}; }
FERRY_INLINE double squared(vector3 a) { return a.x * a.x + a.y * a.y + a.z * a.z; }

/// The same for an atom and a step on every target, in whatever order the atoms run.
FERRY_INLINE vector3 gaussian(std::uint64_t seed, size_t step, size_t atom, size_t atom_count) {
  ferry::random_stream random(seed, step * atom_count + atom);
  return {random.normal(), random.normal(), random.normal()};
}

/// The atoms of cell `c` are `order[starts[c]]` up to `order[starts[c + 1]]`.
struct cell_list {
  int side;  ///< Cells along the box. Each is at least a cutoff wide.
  std::span<int> starts;
  std::span<int> order;
};

FERRY_INLINE int cell_at(vector3 position, double box, int side) {
  const auto along = [=](double x) {
    const int place = static_cast<int>(x / box * side);
    return place < side ? place : side - 1;  // Rounding can put an atom on the far face.
  };
  return (along(position.x) * side + along(position.y)) * side + along(position.z);
}

void sort_into_cells(atoms all, cell_list cells) {
  const ferry::scratch<int> keys(all.positions.size());
  const std::span<int> cell_of = keys.span();
  ferry::parallel_for(cells.starts.size(), [=] FERRY_KERNEL(size_t cell) { cells.starts[cell] = 0; });
  ferry::parallel_for(cell_of.size(), [=] FERRY_KERNEL(size_t i) {
    cell_of[i] = cell_at(all.positions[i], all.box, cells.side);
    cells.order[i] = static_cast<int>(i);
    ferry::atomic_ref(cells.starts[static_cast<size_t>(cell_of[i])]).fetch_add(1);
  });
  ferry::sort(cell_of, cells.order);
  ferry::exclusive_scan(cells.starts, cells.starts, 0, std::plus<>{});
}

struct interaction {
  vector3 force;
  double energy = 0;
};

struct add_interactions {
  FERRY_KERNEL interaction operator()(const interaction& a, const interaction& b) const {
    return {a.force + b.force, a.energy + b.energy};
  }
};

/// The force and the energy are shifted so that both reach 0 at the cutoff.
FERRY_INLINE interaction between(vector3 own, vector3 other) {
  constexpr double sixth_at_cutoff = 1 / (cutoff * cutoff * cutoff * cutoff * cutoff * cutoff);
  constexpr double energy_at_cutoff = 4 * sixth_at_cutoff * (sixth_at_cutoff - 1);
  constexpr double force_at_cutoff = 24 * sixth_at_cutoff * (2 * sixth_at_cutoff - 1) / cutoff;
  const vector3 apart = own + -1 * other;
  const double square = squared(apart);
  if (square == 0 || square >= cutoff * cutoff) return {};
  const double distance = std::sqrt(square);
  const double sixth = 1 / (square * square * square);
  const double force = 24 * sixth * (2 * sixth - 1) / distance - force_at_cutoff;
  return {force / distance * apart, 4 * sixth * (sixth - 1) - energy_at_cutoff + (distance - cutoff) * force_at_cutoff};
}

FERRY_INLINE std::span<const int> atoms_in(const cell_list& cells, size_t cell) {
  const int first = cells.starts[cell];
  return cells.order.subspan(static_cast<size_t>(first), static_cast<size_t>(cells.starts[cell + 1] - first));
}

/// Copies the atoms of a group's cell and of the 26 around it, each where the cell sees it. Returns their number.
FERRY_INLINE size_t gather_neighbours(ferry::group group, const atoms& all, const cell_list& cells,
                                      std::span<vector3> near) {
  const int own = static_cast<int>(group.index());
  const int side = cells.side;
  size_t count = 0;
  for (int offset = 0; offset < 27; ++offset) {
    const int x = own / side / side + offset / 9 - 1;
    const int y = own / side % side + offset / 3 % 3 - 1;
    const int z = own % side + offset % 3 - 1;
    const auto inside = [side](int place) { return (place + side) % side; };
    const auto shift = [&](int place) { return (place - inside(place)) * all.box / side; };
    const int cell = (inside(x) * side + inside(y)) * side + inside(z);
    const std::span<const int> members = atoms_in(cells, static_cast<size_t>(cell));
    if (members.size() > near.size() - count) {
      ferry::fail("too many atoms lie around one cell. Lower the density", own);
      return 0;
    }
    group.for_each(members.size(), [&](size_t k) {
      near[count + k] = all.positions[static_cast<size_t>(members[k])] + vector3{shift(x), shift(y), shift(z)};
    });
    count += members.size();
  }
  return count;
}

void find_forces(atoms all) {
  constexpr size_t most_near = 1500;
  const int side = static_cast<int>(all.box / cutoff);
  const ferry::scratch<int> starts(side * side * side + 1);
  const ferry::scratch<int> order(all.positions.size());
  const cell_list cells{side, starts.span(), order.span()};
  sort_into_cells(all, cells);

  const ferry::group_options one_per_cell{.count = starts.size() - 1, .scratch_bytes = most_near * sizeof(vector3)};
  ferry::parallel_groups(one_per_cell, [=] FERRY_KERNEL(ferry::group group) {
    const std::span<vector3> near = group.scratch<vector3>(most_near);
    const size_t count = gather_neighbours(group, all, cells, near);
    for (const int member : atoms_in(cells, group.index())) {
      const auto i = static_cast<size_t>(member);
      const vector3 own = all.positions[i];
      const interaction total = group.reduce(count, interaction{}, ferry::commutative{add_interactions{}},
                                             [&](size_t k) { return between(own, near[k]); });
      group.once([&] {
        all.forces[i] = total.force;
        all.potentials[i] = total.energy / 2;
      });
    }
  });
}

struct add_energies {
  FERRY_KERNEL energies operator()(energies a, energies b) const {
    return {a.kinetic + b.kinetic, a.potential + b.potential};
  }
};

}  // namespace

void start_on_lattice(atoms all, size_t side, thermostat bath) {
  const double spacing = all.box / static_cast<double>(side);
  ferry::parallel_for({side, side, side, 4}, [=] FERRY_KERNEL(size_t x, size_t y, size_t z, size_t corner) {
    const size_t i = ((x * side + y) * side + z) * 4 + corner;
    const auto along = [&](size_t cube, size_t axis) {
      return spacing * (static_cast<double>(cube) + (corner == 0 || corner == axis ? 0.25 : 0.75));
    };
    all.positions[i] = {along(x, 1), along(y, 2), along(z, 3)};
    all.velocities[i] = std::sqrt(bath.temperature) * gaussian(bath.seed, 0, i, all.positions.size());
  });
  find_forces(all);
}

/// Half a kick, half a drift, the thermostat, half a drift and half a kick. Without friction it is velocity Verlet.
void advance(atoms all, thermostat bath, size_t first, size_t end) {
  const size_t count = all.positions.size();
  const double kept = std::exp(-bath.friction * time_step);
  const double noise = std::sqrt(bath.temperature * (1 - kept * kept));
  for (size_t step = first; step < end; ++step) {
    ferry::parallel_for(count, [=] FERRY_KERNEL(size_t i) {
      const vector3 before = all.velocities[i] + time_step / 2 * all.forces[i];
      const vector3 after = kept * before + noise * gaussian(bath.seed, step + 1, i, count);
      const vector3 moved = all.positions[i] + time_step / 2 * (before + after);
      if (!(squared(after) * time_step * time_step < 1)) return ferry::fail("an atom is too fast for the time step", i);
      const auto in_box = [&](double x) { return x - all.box * std::floor(x / all.box); };
      all.positions[i] = {in_box(moved.x), in_box(moved.y), in_box(moved.z)};
      all.velocities[i] = after;
    });
    find_forces(all);
    ferry::parallel_for(
        count, [=] FERRY_KERNEL(size_t i) { all.velocities[i] = all.velocities[i] + time_step / 2 * all.forces[i]; });
  }
}

energies measure(atoms all) {
  const double share = 1 / static_cast<double>(all.positions.size());
  return ferry::parallel_reduce(all.positions.size(), energies{}, add_energies{}, [=] FERRY_KERNEL(size_t i) {
    return energies{share * squared(all.velocities[i]) / 2, share * all.potentials[i]};
  });
}
