// Columns: arrays that hold a value for each lane at each index.

/// Hands out the columns of one group of lanes.
template <class T>
class scratch {
 public:
  FERRY_KERNEL explicit scratch(column<T> memory) : next_(memory) {}

  FERRY_KERNEL column<T> take(std::size_t count) {
    const column<T> taken = next_;
    next_ = next_ + count;
    return taken;
  }

 private:
  column<T> next_;
};

/// A column of vectors.
template <class T>
struct vector_column {
  using vector = vec3<lanes<T>>;

  FERRY_KERNEL vector operator[](std::size_t i) const { return {values[3 * i], values[3 * i + 1], values[3 * i + 2]}; }

  [[nodiscard]] FERRY_KERNEL std::array<vector, 4> at(const std::array<unsigned, 4>& atoms) const {
    return {(*this)[atoms[0]], (*this)[atoms[1]], (*this)[atoms[2]], (*this)[atoms[3]]};
  }

  FERRY_KERNEL void set(std::size_t i, const vector& value) const {
    values[3 * i] = value.x;
    values[3 * i + 1] = value.y;
    values[3 * i + 2] = value.z;
  }

  FERRY_KERNEL void add(std::size_t i, const vector& value) const { set(i, (*this)[i] + value); }
  FERRY_KERNEL void subtract(std::size_t i, const vector& value) const { set(i, (*this)[i] - value); }

  column<T> values;
};

template <class T>
FERRY_KERNEL void copy_column(column<T> from, column<T> to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) to[i] = from[i];
}

/// Only in the lanes that are `chosen`.
template <class T>
FERRY_KERNEL void copy_column_where(lane_mask<T> chosen, column<T> from, column<T> to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) to[i] = choose(chosen, from[i], to[i]);
}

template <class T>
FERRY_KERNEL void load_lane(const T* from, column<T> to, std::size_t count, std::size_t lane) {
  for (std::size_t i = 0; i < count; ++i) set_lane(to[i], lane, from[i]);
}

template <class T>
FERRY_KERNEL void store_lane(column<T> from, T* to, std::size_t count, std::size_t lane) {
  for (std::size_t i = 0; i < count; ++i) to[i] = get_lane(from[i], lane);
}

/// The replicas of a job that share one vector. Lanes past the job's last replica repeat it, and are never stored.
template <class T>
struct lane_group {
  /// `count` values of each replica.
  FERRY_KERNEL void load(std::span<const T> all, column<T> to, std::size_t count) const {
    for (std::size_t lane = 0; lane < lane_count<T>; ++lane) {
      const std::size_t replica = first + lane < replicas ? first + lane : replicas - 1;
      load_lane<T>(all.data() + replica * count, to, count, lane);
    }
  }

  FERRY_KERNEL void store(column<T> from, std::span<T> all, std::size_t count) const {
    for (std::size_t lane = 0; lane < lane_count<T> && first + lane < replicas; ++lane) {
      store_lane<T>(from, all.data() + (first + lane) * count, count, lane);
    }
  }

  std::size_t first;
  std::size_t replicas;
};
