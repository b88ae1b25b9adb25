// A Highway vector that behaves as a number does, so that the same formulas compile for a plain number on a GPU.

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
inline constexpr std::size_t lane_count = hn::MaxLanes(hn::ScalableTag<T>());

// A friend that is defined in its class does not get the instruction set of the code around it.
#undef MD_FRIEND
#define MD_FRIEND HWY_ATTR HWY_INLINE friend

template <class T>
struct lane_mask {
  MD_FRIEND lane_mask operator&&(lane_mask a, lane_mask b) { return {hn::And(a.bits, b.bits)}; }
  MD_FRIEND lane_mask operator||(lane_mask a, lane_mask b) { return {hn::Or(a.bits, b.bits)}; }
  MD_FRIEND bool any(lane_mask a) { return !hn::AllFalse(hn::ScalableTag<T>(), a.bits); }

  hn::Mask<hn::ScalableTag<T>> bits;
};

template <class T>
struct lanes {
  using native = hn::Vec<hn::ScalableTag<T>>;

  HWY_INLINE lanes(native given) : all(given) {}
  HWY_INLINE lanes(T each) : all(hn::Set(hn::ScalableTag<T>(), each)) {}

  MD_FRIEND lanes operator+(lanes a, lanes b) { return hn::Add(a.all, b.all); }
  MD_FRIEND lanes operator-(lanes a, lanes b) { return hn::Sub(a.all, b.all); }
  MD_FRIEND lanes operator*(lanes a, lanes b) { return hn::Mul(a.all, b.all); }
  MD_FRIEND lanes operator/(lanes a, lanes b) { return hn::Div(a.all, b.all); }
  MD_FRIEND lanes operator-(lanes a) { return hn::Neg(a.all); }
  MD_FRIEND lanes& operator+=(lanes& a, lanes b) { return a = a + b; }
  MD_FRIEND lane_mask<T> operator<(lanes a, lanes b) { return {hn::Lt(a.all, b.all)}; }

  MD_FRIEND lanes sqrt(lanes a) { return hn::Sqrt(a.all); }
  MD_FRIEND lanes abs(lanes a) { return hn::Abs(a.all); }
  MD_FRIEND lanes min(lanes a, lanes b) { return hn::Min(a.all, b.all); }
  MD_FRIEND lanes max(lanes a, lanes b) { return hn::Max(a.all, b.all); }
  MD_FRIEND lanes choose(lane_mask<T> first, lanes a, lanes b) { return hn::IfThenElse(first.bits, a.all, b.all); }

  MD_FRIEND T get_lane(const lanes& a, std::size_t lane) {
    T value;
    std::memcpy(&value, reinterpret_cast<const char*>(&a) + lane * sizeof(T), sizeof(T));
    return value;
  }

  MD_FRIEND void set_lane(lanes& a, std::size_t lane, T value) {
    std::memcpy(reinterpret_cast<char*>(&a) + lane * sizeof(T), &value, sizeof(T));
  }

  native all;
};

template <class T>
using column = lanes<T>*;
