// The typed half of `map`. The compiled half, which plans the batches, sees inputs and results only as bytes.
#pragma once

#include <ferry/call.hpp>
#include <ferry/detail/call/carried.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <optional>
#include <span>
#include <vector>

namespace ferry::detail {

struct batch_result {
  std::uint64_t count = 0;  ///< Of the first inputs; fewer than were sent if they were slow or their results large.
  std::int64_t nanoseconds = 0;
  std::vector<std::byte> results;
};

/// Says when a batch has had its turn, so that its remaining inputs can go in another.
class batch_timer {
 public:
  batch_timer() noexcept;

  [[nodiscard]] bool is_over(std::size_t result_bytes) const noexcept;
  [[nodiscard]] batch_result finish(std::uint64_t count, bytes_view results) const;

 private:
  std::int64_t start_;
  std::int64_t coarse_deadline_;
};

class map_work {
 public:
  /// Writes inputs from number `first` on, and returns how many: `most`, unless they run out or fill a batch.
  virtual std::size_t write_inputs(writer& out, std::size_t first, std::size_t most) = 0;
  virtual future<batch_result> send(target where, bytes_view inputs, std::size_t count) = 0;

  /// The next results in input order. Their inputs are not asked for again.
  virtual void consume(reader& results, std::size_t count) = 0;
  virtual void note_progress(std::size_t done) = 0;

  static constexpr std::size_t max_batch_bytes = std::size_t{256} << 10U;

  std::optional<std::size_t> total;
  bool bounds_memory = false;

 protected:
  ~map_work() = default;
};

void run_map(std::span<const target> targets, map_work& work);

/// A view is sent as what it views.
template <class T>
struct owning {
  using type = T;
};
template <class Char>
struct owning<std::basic_string_view<Char>> {
  using type = std::basic_string<Char>;
};
template <class T, std::size_t Extent>
struct owning<std::span<T, Extent>> {
  using type = std::vector<std::remove_const_t<T>>;
};

/// What is sent for an `Input`: the parameter's type, except that a span is filled from the input's.
template <class F, class Input, class Parameter>
auto item_type_for(type_list<Parameter> /*parameters*/) {
  using value = std::remove_cvref_t<Parameter>;
  return owning<std::conditional_t<is_span<value>, Input, value>>{};
}

template <class F, class Input>
using item_for = typename decltype(item_type_for<F, Input>(parameters_for<F, Input>{}))::type;

template <class Parameter>
Parameter only_one_of(type_list<Parameter> parameters);

template <class F, class Item>
using mapped_parameter = decltype(only_one_of(parameters_for<F, Item>{}));

/// Sees whether a batch has changed its copy of the function, as a `const` one can through a `mutable` member.
template <class F>
class state_watch {
 public:
  explicit state_watch(const carried<F>& f) : watched_(f) {
    if constexpr (has_state) write_state(before_);
  }

  void check_unchanged() const {
    if constexpr (has_state) {
      memory_writer after;
      write_state(after);
      const bool is_same =
          after.size() == before_.size() && std::memcmp(after.data(), before_.data(), after.size()) == 0;
      if (!is_same) throw_changed_state(typeid(F));
    }
  }

 private:
  static constexpr bool has_state = std::is_class_v<F> && !std::is_empty_v<F>;

  void write_state(writer& out) const {
    asm volatile("" : : "r"(&watched_) : "memory");  // Keeps it in memory, where its padding stays the same too.
    write_value(out, watched_);
  }

  const carried<F>& watched_;
  memory_writer before_;
};

template <class F, class Item>
struct batch_runner {
  using declared = mapped_parameter<F, Item>;

  batch_result operator()(carried<F> f, host_span<std::byte> inputs, std::uint64_t count) const {
    const state_watch<F> state(f);
    const batch_timer timer;
    reader in(inputs);
    memory_writer out;
    std::uint64_t done = 0;
    const std::uint64_t unchecked_bits = count < 4096 ? 0 : 3;  // For tiny inputs, even a coarse clock is slow.
    do {
      if constexpr (std::is_void_v<decltype(invoke_to_value(f.function, std::declval<Item>()))>) {
        invoke_to_value(f.function, pass_on<declared>(read_value<Item>(in)));
      } else {
        write_value(out, invoke_to_value(f.function, pass_on<declared>(read_value<Item>(in))));
      }
      ++done;
    } while (done < count && ((done & unchecked_bits) != 0 || !timer.is_over(out.size())));
    state.check_unchanged();
    return timer.finish(done, out.view());
  }
};

template <class Range>
using iterator_of = decltype(std::ranges::begin(std::declval<Range&>()));

template <class Range>
using input_of = std::iter_value_t<iterator_of<Range>>;

template <class Range>
concept sized_inputs = requires(Range& range) { std::ranges::size(range); };

/// Inputs that can be read again where they are.
template <class Range>
class indexed_inputs {
 public:
  explicit indexed_inputs(Range& range) : first_(std::ranges::begin(range)), size_(std::ranges::size(range)) {}

  [[nodiscard]] bool has(std::size_t number) const noexcept { return number < size_; }
  decltype(auto) operator[](std::size_t number) const {
    return first_[static_cast<std::iter_difference_t<iterator_of<Range>>>(number)];
  }
  void forget(std::size_t /*count*/) noexcept {}

 private:
  iterator_of<Range> first_;
  std::size_t size_;
};

/// Inputs that are read once. Each is kept, in the form it is sent in, until its result has been consumed.
template <class Range, class Item, class Parameter>
class streamed_inputs {
 public:
  explicit streamed_inputs(Range& range) : next_(std::ranges::begin(range)), end_(std::ranges::end(range)) {}

  bool has(std::size_t number) {
    if (number < first_kept_ + ends_.size()) return true;
    if (std::exchange(must_advance_, false)) ++next_;
    if (next_ == end_) return false;
    memory_writer out;
    write_item(out, *next_);
    bytes_.insert(bytes_.end(), out.view().begin(), out.view().end());
    ends_.push_back(bytes_.size());
    must_advance_ = true;
    return true;
  }

  bytes_view operator[](std::size_t number) const {
    const std::size_t place = number - first_kept_;
    const std::size_t start = place == 0 ? 0 : ends_[place - 1];
    return bytes_view(bytes_).subspan(start, ends_[place] - start);
  }

  void forget(std::size_t count) {
    forgotten_ += count;
    if (2 * forgotten_ < ends_.size()) return;
    const std::size_t dropped_bytes = ends_[forgotten_ - 1];
    bytes_.erase(bytes_.begin(), bytes_.begin() + static_cast<std::ptrdiff_t>(dropped_bytes));
    ends_.erase(ends_.begin(), ends_.begin() + static_cast<std::ptrdiff_t>(forgotten_));
    for (std::size_t& end : ends_) end -= dropped_bytes;
    first_kept_ += std::exchange(forgotten_, 0);
  }

  template <class Input>
  static void write_item(writer& out, const Input& input) {
    check_binds_whole<Parameter>(input);
    if constexpr (std::is_same_v<Input, Item>) {
      write_value(out, input);
    } else if constexpr (is_span<Input> || is_string_view<Input>) {
      write_value(out, Item(input.begin(), input.end()));
    } else {
      write_value(out, implicitly<Item>(input));
    }
  }

 private:
  iterator_of<Range> next_;
  decltype(std::ranges::end(std::declval<Range&>())) end_;
  bool must_advance_ = false;
  std::vector<std::byte> bytes_;
  std::vector<std::size_t> ends_;
  std::size_t first_kept_ = 0;
  std::size_t forgotten_ = 0;
};

template <class F, class Range>
using mapped_result = call_result<F, item_for<F, input_of<Range>>>;

template <class F, class Range, class Consumer, class Progress>
class typed_map_work final : public map_work {
  using item = item_for<F, input_of<Range>>;
  using result = mapped_result<F, Range>;
  using stream = streamed_inputs<Range, item, mapped_parameter<F, item>>;
  static constexpr bool is_indexed = sized_inputs<Range> && std::random_access_iterator<iterator_of<Range>>;

 public:
  typed_map_work(const F& function, Range& inputs, Consumer& consumer, Progress& progress)
      : function_(function), inputs_(inputs), consumer_(consumer), progress_(progress) {
    if constexpr (sized_inputs<Range>) total = static_cast<std::size_t>(std::ranges::size(inputs));
  }

 private:
  std::size_t write_inputs(writer& out, std::size_t first, std::size_t most) override {
    const batch_timer timer;
    std::size_t count = 0;
    for (; count < most && out.size() < max_batch_bytes && inputs_.has(first + count); ++count) {
      if constexpr (is_indexed) {
        stream::write_item(out, inputs_[first + count]);
      } else {
        out.put(inputs_[first + count].data(), inputs_[first + count].size());
        if (timer.is_over(0)) return count + 1;  // The source is slow.
      }
    }
    return count;
  }

  future<batch_result> send(target where, bytes_view inputs, std::size_t count) override {
    return async(where, batch_runner<F, item>{}, function_, inputs, count);
  }

  void consume(reader& results, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) {
      if constexpr (std::is_void_v<result>) {
        consumer_();
      } else {
        consumer_(read_value<result>(results));
      }
    }
    inputs_.forget(count);
  }

  void note_progress(std::size_t done) override { progress_(done, total.value_or(0)); }

  carried<F> function_;
  std::conditional_t<is_indexed, indexed_inputs<Range>, stream> inputs_;
  Consumer& consumer_;
  Progress& progress_;
};

struct no_progress {
  void operator()(std::size_t /*done*/, std::size_t /*total*/) const noexcept {}
};

template <class F, class Range>
constexpr bool check_mapped() {
  if constexpr (std::is_same_v<mapped_result<F, Range>, refused_invocation::result>) {
    return false;
  } else {
    constexpr bool is_mutable = changes_own_state<F, passed_as<mapped_parameter<F, item_for<F, input_of<Range>>>>>;
    static_assert(!is_mutable,
                  "ferry: the function of a map cannot be mutable, since each batch of inputs starts from a fresh "
                  "copy of it. Remove the mutable or make its operator() const, and seed a random generator from the "
                  "input.");
    return !is_mutable;
  }
}

template <class F, class Range, class Consumer, class Progress>
void map_into(std::span<const target> targets, const F& function, Range& inputs, Consumer consumer, Progress& progress,
              bool bounds_memory) {
  if constexpr (check_mapped<F, Range>()) {
    typed_map_work<F, Range, Consumer, Progress> work(function, inputs, consumer, progress);
    work.bounds_memory = bounds_memory;
    run_map(targets, work);
  }
}

}  // namespace ferry::detail
