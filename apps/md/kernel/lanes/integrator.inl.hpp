// Velocity Verlet, which is reversible and keeps volume, as hybrid Monte Carlo needs.

template <class T>
class integrator {
 public:
  static constexpr std::size_t scratch_size(const term_view<T>& terms) {
    return evaluator<T>::scratch_size(terms) + 3 * terms.coordinate_count();
  }

  FERRY_KERNEL integrator(const term_view<T>& terms, std::span<const T> mobilities, scratch<T>& memory)
      : positions{memory.take(terms.coordinate_count())},
        velocities{memory.take(terms.coordinate_count())},
        gradient_{memory.take(terms.coordinate_count())},
        evaluate_(terms, memory),
        mobilities_(mobilities) {}

  [[nodiscard]] FERRY_KERNEL lanes<T> potential_energy() const { return evaluate_(positions.values, gradient_.values); }

  [[nodiscard]] FERRY_KERNEL lanes<T> kinetic_energy() const {
    lanes<T> sum = T(0);
    for (std::size_t atom = 0; atom < mobilities_.size(); ++atom) {
      sum += (T(0.5) / mobilities_[atom]) * dot(velocities[atom], velocities[atom]);
    }
    return sum;
  }

  /// Returns the potential energy at the end.
  [[nodiscard]] FERRY_KERNEL lanes<T> integrate(lanes<T> step, unsigned steps) const {
    lanes<T> energy = potential_energy();
    for (unsigned taken = 0; taken < steps; ++taken) {
      kick_and_drift(taken == 0 ? T(0.5) * step : step, step);
      energy = potential_energy();
    }
    if (steps != 0) kick_and_drift(T(0.5) * step, T(0));
    return energy;
  }

  vector_column<T> positions;
  vector_column<T> velocities;

 private:
  FERRY_KERNEL void kick_and_drift(lanes<T> kick_time, lanes<T> drift_time) const {
    const integrator self = *this;  // As in the evaluator.
    for (std::size_t atom = 0; atom < self.mobilities_.size(); ++atom) {
      const vec3<lanes<T>> velocity =
          self.velocities[atom] - (self.mobilities_[atom] * kick_time) * self.gradient_[atom];
      self.velocities.set(atom, velocity);
      self.positions.add(atom, drift_time * velocity);
    }
  }

  vector_column<T> gradient_;
  evaluator<T> evaluate_;
  std::span<const T> mobilities_;
};

template <class T>
std::size_t scratch_size(const trajectory<T>& job) {
  return integrator<T>::scratch_size(job.terms) + 1;
}

template <class T>
FERRY_KERNEL void run_group(const trajectory<T>& job, lane_group<T> group, scratch<T> memory) {
  const std::size_t count = job.terms.coordinate_count();
  const integrator<T> motion(job.terms, job.mobilities, memory);
  const column<T> energy = memory.take(1);
  group.load(job.positions, motion.positions.values, count);
  group.load(job.velocities, motion.velocities.values, count);
  energy[0] = motion.integrate(job.step, job.steps);
  energy[0] += motion.kinetic_energy();
  group.store(motion.positions.values, job.positions, count);
  group.store(motion.velocities.values, job.velocities, count);
  group.store(energy, job.energies, 1);
}
