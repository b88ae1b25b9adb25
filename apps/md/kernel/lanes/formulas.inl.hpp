// MMFF94's functions of one variable, each with its derivative.

template <class T>
struct value_and_slope {
  lanes<T> value;
  lanes<T> slope;
};

/// The angle of a cosine over its sine, for cosines from 0 to 1. These interpolate it at Chebyshev's nodes, and give
/// the angle to 2e-7 and to 5e-13.
template <class T>
FERRY_KERNEL lanes<T> angle_over_sine(lanes<T> x) {
  const lanes<T> x2 = x * x;
  const lanes<T> x4 = x2 * x2;
  if constexpr (std::is_same_v<T, float>) {
    const lanes<T> low = (1.57079621F - 0.99998017F * x) + (0.78485381F - 0.66075862F * x) * x2;
    const lanes<T> high = (0.55574896F - 0.42189572F * x) + (0.25012653F - 0.09607630F * x) * x2;
    return low + (high + 0.01718537F * x4) * x4;
  } else {
    const lanes<T> a =
        (1.5707963267944756 - 0.9999999997865239 * x) + (0.7853981451965713 - 0.6666660469074235 * x) * x2;
    const lanes<T> b =
        (0.5890374294342742 - 0.5332097476920836 * x) + (0.4899663453861294 - 0.4524607244259187 * x) * x2;
    const lanes<T> c =
        (0.4118790190909749 - 0.3564430045516929 * x) + (0.2778824631204770 - 0.1828711574780755 * x) * x2;
    const lanes<T> d =
        (0.0945175851229578 - 0.0351834669709206 * x) + (0.0082709304988384 - 0.0009140968322754 * x) * x2;
    return (a + b * x4) + (c + d * x4) * (x4 * x4);
  }
}

template <class T>
struct arc {
  lanes<T> radians;
  lanes<T> inverse_sine;  ///< Large but finite for a straight angle.
};

template <class T>
FERRY_KERNEL arc<T> arc_of(lanes<T> cosine) {
  const lanes<T> sine = sqrt(max(T(1) - cosine * cosine, lanes<T>(std::numeric_limits<T>::epsilon())));
  const lanes<T> acute = sine * angle_over_sine<T>(abs(cosine));
  return {choose(cosine < T(0), std::numbers::pi_v<T> - acute, acute), T(1) / sine};
}

template <class T>
FERRY_KERNEL value_and_slope<T> bond_stretching(const bond_term<T>& term, lanes<T> stretch) {
  const lanes<T> harmonic = term.stiffness * stretch;
  return {harmonic * stretch * (T(1) + stretch * (T(7.0 / 3) * stretch - T(2))),
          harmonic * (T(2) + stretch * (T(28.0 / 3) * stretch - T(6)))};
}

template <class T>
FERRY_KERNEL value_and_slope<T> angle_bending(const angle_term<T>& term, lanes<T> bend) {
  const lanes<T> harmonic = term.stiffness * bend;
  return {harmonic * bend * (T(1) - T(0.4) * bend), harmonic * (T(2) - T(1.2) * bend)};
}

/// Of the sine of Wilson's angle.
template <class T>
FERRY_KERNEL value_and_slope<T> out_of_plane_bending(const out_of_plane_term<T>& term, lanes<T> sine) {
  const arc<T> complement = arc_of<T>(sine);
  const lanes<T> radians = std::numbers::pi_v<T> / 2 - complement.radians;
  const lanes<T> harmonic = term.stiffness * radians;
  return {harmonic * radians, (harmonic + harmonic) * complement.inverse_sine};
}

template <class T>
FERRY_KERNEL value_and_slope<T> twisting(const torsion_term<T>& term, lanes<T> cosine) {
  const lanes<T> cubic = term.polynomial[3] * cosine;
  const lanes<T> quadratic = cubic + term.polynomial[2];
  const lanes<T> linear = quadratic * cosine + term.polynomial[1];
  return {linear * cosine + term.polynomial[0], (cubic + quadratic) * cosine + linear};
}

template <class T>
struct pair_energy {
  lanes<T> van_der_waals;
  lanes<T> electrostatic;
  lanes<T> repulsion_per_length;  ///< The force, over the distance.
};

/// One division serves for all four reciprocals. `r` is the distance, and `r2` its square.
template <class T>
FERRY_KERNEL pair_energy<T> interacting(const pair_term<T>& term, lanes<T> r, lanes<T> r2) {
  const lanes<T> r6 = r2 * r2 * r2;
  const lanes<T> inner = r + term.inner_buffer;
  const lanes<T> outer = r6 * r + term.outer_buffer;
  const lanes<T> shielded = r + T(0.05);
  const lanes<T> van_der_waals_part = inner * outer;
  const lanes<T> electrostatic_part = r * shielded;
  const lanes<T> over_all = T(1) / (van_der_waals_part * electrostatic_part);

  const lanes<T> over_van_der_waals = over_all * electrostatic_part;
  const lanes<T> over_inner = over_van_der_waals * outer;
  const lanes<T> over_outer = over_van_der_waals * inner;
  const lanes<T> over_inner2 = over_inner * over_inner;
  const lanes<T> over_inner7 = (over_inner2 * over_inner2) * (over_inner2 * over_inner);
  const lanes<T> repulsion = term.repulsion * over_outer;
  const lanes<T> well = repulsion - term.attraction;
  const lanes<T> steepness = over_inner * well + repulsion * (r6 * over_outer);

  const lanes<T> over_electrostatic = over_all * van_der_waals_part;
  const lanes<T> electrostatic = term.charges * (over_electrostatic * r);
  return {over_inner7 * well, electrostatic,
          over_electrostatic * (T(7) * shielded * (over_inner7 * steepness) + electrostatic)};
}
