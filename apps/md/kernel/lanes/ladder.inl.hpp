// Hybrid Monte Carlo with torsion jumps and parallel tempering. Each lane is a whole ladder of temperatures, so lanes
// never meet, and a swap is a choice within each.

class ladder {
 public:
  static std::size_t scratch_size(const tempering& job) {
    const std::size_t per_rung = job.terms.coordinate_count() + 2;
    return integrator<float>::scratch_size(job.terms) + job.rungs.size() * per_rung + counter_count;
  }

  FERRY_KERNEL ladder(const tempering& job, lane_group<float> group, scratch<float> memory)
      : job_(job),
        group_(group),
        rungs_(job.rungs.size()),
        size_(job.terms.coordinate_count()),
        trial_(job.terms, job.mobilities, memory),
        positions_(memory.take(rungs_ * size_)),
        energies_(memory.take(rungs_)),
        steps_(memory.take(rungs_)),
        counters_(memory.take(counter_count)) {}

  FERRY_KERNEL void run() const {
    group_.load(job_.positions, positions_, rungs_ * size_);
    group_.load(job_.steps, steps_, rungs_);
    for (unsigned each = 0; each < counter_count; ++each) counters_[each] = 0.0F;
    for (std::size_t rung = 0; rung < rungs_; ++rung) settle(rung);
    for (unsigned sweep = 0; sweep < job_.sweeps; ++sweep) {
      for (std::size_t rung = 0; rung < rungs_; ++rung) {
        try_trajectory(rung);
        for (std::size_t rotor = 0; rotor < job_.rotors.size(); ++rotor) try_jump(rung, rotor);
      }
      // Even and odd pairs take turns, which carries a copy along the ladder instead of letting it diffuse.
      for (std::size_t rung = sweep % 2; rung + 1 < rungs_; rung += 2) try_swap(rung);
      observe(sweep);
    }
    group_.store(positions_, job_.positions, rungs_ * size_);
    group_.store(steps_, job_.steps, rungs_);
    group_.store(counters_, job_.counters, counter_count);
  }

 private:
  using real = lanes<float>;
  using mask = lane_mask<float>;

  static constexpr float longest_step = 6;

  [[nodiscard]] FERRY_KERNEL random_stream& stream(std::size_t lane) const { return job_.streams[group_.first + lane]; }
  [[nodiscard]] FERRY_KERNEL column<float> copy_at(std::size_t rung) const { return positions_ + rung * size_; }

  /// Brings a copy back to the origin, where single precision is finest, and finds its energy.
  FERRY_KERNEL void settle(std::size_t rung) const {
    const vector_column<float> copy{copy_at(rung)};
    for (std::size_t atom = 0; atom < job_.terms.atom_count(); ++atom) trial_.positions.set(atom, copy[atom] - copy[0]);
    copy_column<float>(trial_.positions.values, copy.values, size_);
    energies_[rung] = trial_.potential_energy();
  }

  /// Metropolis's test, for a cost in units of kT. NaN fails it.
  [[nodiscard]] FERRY_KERNEL mask can_afford(real cost) const {
    real allowance = 0.0F;
    for (std::size_t lane = 0; lane < lane_count<float>; ++lane) set_lane(allowance, lane, stream(lane).exponential());
    return cost < allowance;
  }

  FERRY_KERNEL void adopt_trial(mask accepted, std::size_t rung, real energy) const {
    copy_column_where<float>(accepted, trial_.positions.values, copy_at(rung), size_);
    energies_[rung] = choose(accepted, energy, energies_[rung]);
  }

  FERRY_KERNEL void draw_velocities(float thermal_energy) const {
    const column<float> velocities = trial_.velocities.values;
    for (std::size_t i = 0; i < size_; i += 2) {
      for (std::size_t lane = 0; lane < lane_count<float>; ++lane) {
        const std::array<float, 2> normals = stream(lane).normals();
        set_lane(velocities[i], lane, normals[0]);
        if (i + 1 < size_) set_lane(velocities[i + 1], lane, normals[1]);
      }
    }
    for (std::size_t atom = 0; atom < job_.terms.atom_count(); ++atom) {
      const real spread = std::sqrt(thermal_energy * job_.mobilities[atom]);
      trial_.velocities.set(atom, spread * trial_.velocities[atom]);
    }
  }

  FERRY_KERNEL void try_trajectory(std::size_t rung) const {
    const float thermal_energy = job_.rungs[rung].thermal_energy;
    copy_column<float>(copy_at(rung), trial_.positions.values, size_);
    draw_velocities(thermal_energy);
    real jitter = 0.0F;  // A fixed length could match the period of a vibration, which would then never change.
    for (std::size_t lane = 0; lane < lane_count<float>; ++lane) set_lane(jitter, lane, stream(lane).uniform());
    const real before = energies_[rung] + trial_.kinetic_energy();
    const real energy = trial_.integrate(steps_[rung] * (0.7F + 0.3F * jitter), job_.rungs[rung].trajectory_steps);

    mask accepted = can_afford((energy + trial_.kinetic_energy() - before) / thermal_energy);
    if (job_.adapts_steps) {  // Towards three of four.
      steps_[rung] = min(steps_[rung] * choose(accepted, real(1.02F), real(0.94F)), real(longest_step));
    }
    for (const stereo_guard& guard : job_.guards) {
      accepted = accepted && 0.0F < margin_of(guard.demands, trial_.positions.at(guard.atoms));
    }
    adopt_trial(accepted, rung, energy);
    if (rung == 0) counters_[accepted_trajectories] += choose(accepted, real(1.0F), real(0.0F));
  }

  /// A turn is as likely as its opposite. Most lead to the next well of a twofold or a threefold barrier.
  [[nodiscard]] FERRY_KERNEL direction_2d<real> draw_turn() const {
    constexpr float half_turn = std::numbers::pi_v<float>;
    direction_2d<real> turn{0.0F, 0.0F};
    for (std::size_t lane = 0; lane < lane_count<float>; ++lane) {
      const std::array<float, 5> choices{half_turn, half_turn * 2 / 3, -half_turn * 2 / 3, stream(lane).angle(),
                                         stream(lane).angle()};
      const float radians = choices[stream(lane).below(choices.size())];
      set_lane(turn.cosine, lane, std::cos(radians));
      set_lane(turn.sine, lane, std::sin(radians));
    }
    return turn;
  }

  FERRY_KERNEL void try_jump(std::size_t rung, std::size_t number) const {
    const rotor_term& rotor = job_.rotors[number];
    const vector_column<float> trial = trial_.positions;
    copy_column<float>(copy_at(rung), trial.values, size_);
    const vec3<real> pivot = trial[rotor.axis[0]];
    const vec3<real> bond = trial[rotor.axis[1]] - pivot;
    const vec3<real> axis = (1.0F / length(bond)) * bond;
    const direction_2d<real> turn = draw_turn();
    for (unsigned i = number == 0 ? 0 : job_.rotors[number - 1].turned_end; i < rotor.turned_end; ++i) {
      const unsigned atom = job_.turned_atoms[i];
      trial.set(atom, pivot + rotated(trial[atom] - pivot, axis, turn));
    }
    const real energy = trial_.potential_energy();
    adopt_trial(can_afford((energy - energies_[rung]) / job_.rungs[rung].thermal_energy), rung, energy);
  }

  FERRY_KERNEL void try_swap(std::size_t cold) const {
    const std::size_t hot = cold + 1;
    const real cold_energy = energies_[cold];
    const float gap = 1 / job_.rungs[cold].thermal_energy - 1 / job_.rungs[hot].thermal_energy;
    const mask accepted = can_afford(gap * (energies_[hot] - cold_energy));
    copy_column<float>(copy_at(cold), trial_.positions.values, size_);
    copy_column_where<float>(accepted, copy_at(hot), copy_at(cold), size_);
    energies_[cold] = choose(accepted, energies_[hot], cold_energy);
    adopt_trial(accepted, hot, cold_energy);
    counters_[accepted_swaps] += choose(accepted, real(1.0F), real(0.0F));
  }

  FERRY_KERNEL void observe(unsigned sweep) const {
    counters_[potential_energy_sum] += energies_[0];
    const std::size_t dihedrals = job_.dihedrals.size();
    for (std::size_t number = 0; number < dihedrals; ++number) {
      const dihedral& measured = job_.dihedrals[number];
      const direction_2d<real> angle = dihedral_direction(vector_column<float>{positions_}.at(measured.atoms));
      for (std::size_t lane = 0; lane < lane_count<float>; ++lane) {
        const float radians = std::atan2(get_lane(angle.sine, lane), get_lane(angle.cosine, lane));
        job_.bins[((group_.first + lane) * job_.sweeps + sweep) * dihedrals + number] = bin_of(measured, radians);
      }
    }
    const unsigned snapshot = sweep * job_.snapshot_count / job_.sweeps;
    if ((sweep + 1) * job_.snapshot_count / job_.sweeps == snapshot) return;
    for (std::size_t lane = 0; lane < lane_count<float>; ++lane) {
      const std::size_t place = (group_.first + lane) * job_.snapshot_count + snapshot;
      store_lane<float>(positions_, &job_.snapshots[place * size_], size_, lane);
    }
  }

  const tempering& job_;
  lane_group<float> group_;
  std::size_t rungs_;
  std::size_t size_;  ///< The coordinates of one copy.
  integrator<float> trial_;
  column<float> positions_;
  column<float> energies_;
  column<float> steps_;
  column<float> counters_;
};

inline std::size_t scratch_size(const tempering& job) { return ladder::scratch_size(job); }

FERRY_KERNEL inline void run_group(const tempering& job, lane_group<float> group, scratch<float> memory) {
  ladder(job, group, memory).run();
}
