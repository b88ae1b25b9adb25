// The Sedov problem: a point explosion in a cold gas of density 1. The mesh covers one octant, between mirrors.
#pragma once

#include "hydro.hpp"

#include <vector>

/// Chooses the steps from time 0 to 1.
class step_clock {
 public:
  step_clock(double first_step, std::size_t most_steps) : dt_(first_step), most_steps_(most_steps) {}

  [[nodiscard]] bool is_running() const { return time_ < 1 && steps_ < most_steps_; }
  [[nodiscard]] double time() const { return time_; }
  [[nodiscard]] double dt() const { return dt_; }
  [[nodiscard]] std::size_t steps() const { return steps_; }

  /// Ends a step. Throws if the zones can bear none.
  void advance(double longest_step);

 private:
  double time_ = 0;
  double dt_;
  std::size_t steps_ = 0;
  std::size_t most_steps_;
};

struct blast {
  std::vector<zone> zones;
  std::vector<unsigned> mesh;  ///< The connectivity: for each zone in turn, the nodes at its 8 corners.
  std::vector<node> nodes;
  step_clock clock;
};

/// From the arguments [ZONES_PER_SIDE [MOST_STEPS]]. Throws if they are not such.
blast set_off_blast(int argc, char** argv);

/// Prints the shock's radius beside the analytic one, and the energies.
void print_outcome(const blast& state);
