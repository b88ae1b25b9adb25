// Vectors in space, of numbers or of lanes of them.

template <class Real>
struct vec3 {
  Real x;
  Real y;
  Real z;
};

template <class Real>
FERRY_KERNEL vec3<Real> operator+(const vec3<Real>& a, const vec3<Real>& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}

template <class Real>
FERRY_KERNEL vec3<Real> operator-(const vec3<Real>& a, const vec3<Real>& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}

template <class Real>
FERRY_KERNEL vec3<Real> operator*(const Real& factor, const vec3<Real>& a) {
  return {factor * a.x, factor * a.y, factor * a.z};
}

template <class Real>
FERRY_KERNEL Real dot(const vec3<Real>& a, const vec3<Real>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <class Real>
FERRY_KERNEL vec3<Real> cross(const vec3<Real>& a, const vec3<Real>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <class Real>
FERRY_KERNEL Real length(const vec3<Real>& a) {
  return sqrt(dot(a, a));
}

/// An angle, as a point of the plane that need not lie on the unit circle.
template <class Real>
struct direction_2d {
  Real cosine;
  Real sine;
};

/// `axis` has unit length, and `angle` lies on the unit circle.
template <class Real>
FERRY_KERNEL vec3<Real> rotated(const vec3<Real>& a, const vec3<Real>& axis, const direction_2d<Real>& angle) {
  const vec3<Real> along = dot(a, axis) * axis;
  return along + angle.cosine * (a - along) + angle.sine * cross(axis, a);
}

/// With IUPAC's sign.
template <class Real>
FERRY_KERNEL direction_2d<Real> dihedral_direction(const std::array<vec3<Real>, 4>& chain) {
  const vec3<Real> first = chain[1] - chain[0];
  const vec3<Real> axis = chain[2] - chain[1];
  const vec3<Real> far_normal = cross(axis, chain[3] - chain[2]);
  return {dot(cross(first, axis), far_normal), length(axis) * dot(first, far_normal)};
}

/// Positive as long as the guard's atoms are arranged as it demands.
template <class Real>
FERRY_KERNEL Real margin_of(stereo_guard::rule demands, const std::array<vec3<Real>, 4>& atoms) {
  if (demands == stereo_guard::rule::positive_volume) {
    return dot(cross(atoms[1] - atoms[0], atoms[2] - atoms[0]), atoms[3] - atoms[0]);
  }
  const Real cosine = dihedral_direction(atoms).cosine;
  return demands == stereo_guard::rule::cis ? cosine : -cosine;
}
