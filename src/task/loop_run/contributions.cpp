#include "task/loop_run/contributions.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

namespace ferry::detail {
namespace {

using element_position = std::uint64_t;

// These change an element by an entry's value, which need not be aligned.

template <class Number>
struct add_numbers {
  void operator()(std::byte* element, const std::byte* value, std::size_t size) const noexcept {
    for (std::size_t part = 0; part < size; part += sizeof(Number)) {
      const Number sum = from_bytes<Number>(element + part) + from_bytes<Number>(value + part);
      std::memcpy(element + part, &sum, sizeof sum);
    }
  }
};

struct replace_bytes {
  void operator()(std::byte* element, const std::byte* value, std::size_t size) const noexcept {
    std::memcpy(element, value, size);
  }
};

number_format numbers_of(const loop_description& loop, std::size_t array) noexcept {
  return std::ranges::find(loop.footprints, array, &footprint::array)->numbers;
}

template <class Visitor>
void with_addition(number_format format, const Visitor& visit) {
  if (format.kind == number_format::sort::floating) {
    return format.size == 4 ? visit(add_numbers<float>()) : visit(add_numbers<double>());
  }
  return format.size == 4 ? visit(add_numbers<std::uint32_t>()) : visit(add_numbers<std::uint64_t>());
}

inline void write_entry(writer& out, element_position element, const void* value, std::size_t size) {
  std::byte* const entry = out.extend(sizeof element + size);
  std::memcpy(entry, &element, sizeof element);
  if (size == sizeof(double)) {
    std::memcpy(entry + sizeof element, value, sizeof(double));  // One move, rather than a call.
  } else {
    std::memcpy(entry + sizeof element, value, size);
  }
}

/// Finds the place of an element in the packed form of a set.
class packed_positions {
 public:
  explicit packed_positions(const index_set& elements) : runs_(elements.runs()), before_{0} {
    for (const index_interval& run : runs_) before_.push_back(before_.back() + run.size());
  }

  std::size_t operator[](std::size_t element) const {
    const auto run = std::ranges::upper_bound(runs_, element, {}, &index_interval::end);
    if (run == runs_.end() || element < run->begin) throw_corrupt("it contributes to an element that is not shared");
    return before_[static_cast<std::size_t>(run - runs_.begin())] + element - run->begin;
  }

 private:
  std::span<const index_interval> runs_;
  std::vector<std::size_t> before_;
};

}  // namespace

accumulation_rules rules_for(const array_block& block, index_interval in_place, contribution_sink& others) noexcept {
  const std::size_t size = block.shape->element_size;
  return {reinterpret_cast<std::uintptr_t>(block.data + in_place.begin * size), in_place.size() * size, &others};
}

/// Takes a CPU's additions to one array. A table tells for each element where they go.
class contributions::array_sink final : public contribution_sink {
 public:
  array_sink(const member_plan& plan, const array_block& block, std::size_t array)
      : block_(block),
        element_size_(block.shape->element_size),
        numbers_(numbers_of(plan.loop, array)),
        keeps_order_(plan.loop.accumulates_in_order(array)),
        owned_(plan.arrays[array].owned),
        in_place_(plan.arrays[array].in_place),
        bounds_(owned_.bounds()) {
    for (const parcel_plan& parcel : plan.contributes) {
      for (const parcel_plan::item& item : parcel.items) {
        if (item.array != array) continue;
        logs_.emplace_back().item = &item;
        bounds_ = hull_of(bounds_, item.elements.bounds());
      }
    }
    routes_ = map_zeroes(bounds_.size() * sizeof(route));
    set_route(owned_ - index_set(in_place_), in_place);
    for (std::size_t log = 0; log < logs_.size(); ++log) set_route(logs_[log].item->elements, first_log + log);
    if (!keeps_order_) sums_ = map_zeroes(bounds_.size() * element_size_);
  }

  void redirect(const footprint& used, placed_view& placed) noexcept {
    if (used.kind == footprint_kind::whole && owned_.empty() && !keeps_order_) {
      placed.data = sums_.data();  // As in a histogram: all goes straight to the sums.
      placed.offset -= static_cast<std::ptrdiff_t>(bounds_.begin);
    } else {
      placed.rules = rules_for(block_, in_place_, *this);
    }
  }

  void add(void* element, const void* amount) override {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(element) - reinterpret_cast<std::uintptr_t>(block_.data);
    const std::size_t position = offset >> static_cast<unsigned>(std::countr_zero(element_size_));
    const route way = route_of(position);
    if (way == nowhere) {
      has_strayed = true;
    } else if (way != in_place && keeps_order_) {
      write_entry(logs_[way - first_log].entries, position, amount, element_size_);
    } else {
      std::byte* const sum = way == in_place ? static_cast<std::byte*>(element) : sum_at(position);
      with_addition(numbers_, [&](auto add) { add(sum, static_cast<const std::byte*>(amount), element_size_); });
    }
  }

  void write(const parcel_plan::item& item, writer& out) {
    log_of_item& log = *std::ranges::find(logs_, &item, &log_of_item::item);
    out.put(log.entries.data(), log.entries.size());
    log.entries.forget();
    if (keeps_order_) return;
    for (const index_interval& run : item.elements.runs()) {
      for (std::size_t element = run.begin; element != run.end; ++element) {
        take_sum({sum_at(element), element_size_}, [&] { write_entry(out, element, sum_at(element), element_size_); });
      }
    }
  }

  bool has_strayed = false;

 private:
  using route = std::uint32_t;

  static constexpr route nowhere = 0;
  static constexpr route in_place = 1;
  static constexpr route first_log = 2;

  struct entry_log final : writer {
    void forget() noexcept { clear(); }
  };

  struct log_of_item {
    const parcel_plan::item* item = nullptr;
    entry_log entries;
  };

  void set_route(const index_set& elements, std::size_t way) noexcept {
    for (const index_interval& run : elements.runs()) {
      std::fill_n(routes_.as<route>() + (run.begin - bounds_.begin), run.size(), static_cast<route>(way));
    }
  }

  [[nodiscard]] route route_of(std::size_t element) const noexcept {
    if (element - in_place_.begin < in_place_.size()) return in_place;
    return element - bounds_.begin < bounds_.size() ? routes_.as<route>()[element - bounds_.begin] : nowhere;
  }

  [[nodiscard]] std::byte* sum_at(std::size_t element) const noexcept {
    return sums_.data() + (element - bounds_.begin) * element_size_;
  }

  const array_block& block_;
  std::size_t element_size_;  ///< A power of two.
  number_format numbers_;
  bool keeps_order_;
  const index_set& owned_;
  index_interval in_place_;
  index_interval bounds_;
  mapping routes_;  ///< For each element within the bounds, like the next.
  mapping sums_;
  std::deque<log_of_item> logs_;
};

contributions::contributions(const member_plan& plan, part_memory& memory, bool is_on_device)
    : plan_(plan), memory_(memory), is_on_device_(is_on_device) {}

contributions::~contributions() = default;

void contributions::redirect(const footprint& used, placed_view& placed) {
  const std::size_t array = used.array;
  const auto is_shared = [array](const parcel_plan& parcel) {
    return std::ranges::find(parcel.items, array, &parcel_plan::item::array) != parcel.items.end();
  };
  if (std::ranges::none_of(plan_.contributes, is_shared)) return;
  sink_for(array);
  sinks_[array]->redirect(used, placed);
}

contribution_sink& contributions::sink_for(std::size_t array) {
  std::unique_ptr<array_sink>& sink = sinks_[array];
  if (!sink) sink = std::make_unique<array_sink>(plan_, memory_.blocks()[array], array);
  return *sink;
}

byte_buffer contributions::packed(const parcel_plan::item& item) {
  byte_buffer bytes;
  bytes.resize(memory_.bytes_of(item));
  memory_.pack(item.array, item.elements, {bytes.data()});
  return bytes;
}

/// A device adds to its own copies of the elements, which therefore start as zero.
void contributions::begin() {
  for (const parcel_plan& parcel : plan_.contributes) {
    for (const parcel_plan::item& item : parcel.items) {
      if (!plan_.loop.accumulates(item.array)) {
        as_it_began_[&item] = packed(item);
      } else if (is_on_device_) {
        byte_buffer& zeroes = as_it_began_[&item];
        zeroes.resize(memory_.bytes_of(item));
        std::memset(zeroes.data(), 0, zeroes.size());
        memory_.unpack(item.array, item.elements, {zeroes.data()});
      }
    }
  }
}

void contributions::check() const {
  for (const auto& [array, sink] : sinks_) {
    if (!std::exchange(sink->has_strayed, false)) continue;
    throw make_error("the loop ", plan_.loop.name, " adds to an element of ", plan_.loop.arrays[array].name,
                     " outside its footprint. Set FERRY_CHECK=all to learn which");
  }
}

void contributions::write_differences(const parcel_plan::item& item, writer& out) {
  const std::size_t size = plan_.loop.arrays[item.array].element_size;
  const byte_buffer present = packed(item);
  const std::byte* const earlier = as_it_began_.at(&item).data();
  std::size_t offset = 0;
  for (const index_interval& run : item.elements.runs()) {
    for (std::size_t element = run.begin; element != run.end; ++element, offset += size) {
      const std::byte* const value = present.data() + offset;
      if (std::memcmp(value, earlier + offset, size) != 0) write_entry(out, element, value, size);
    }
  }
}

void contributions::write(const parcel_plan& parcel, writer& out) {
  for (const parcel_plan::item& item : parcel.items) {
    out.extend(sizeof(std::uint64_t));
    const std::size_t start = out.size();
    if (const auto sink = sinks_.find(item.array); sink != sinks_.end()) {
      sink->second->write(item, out);
    } else {
      write_differences(item, out);
    }
    const std::uint64_t size = out.size() - start;
    std::memcpy(out.data() + start - sizeof size, &size, sizeof size);
  }
}

void contributions::apply(const parcel_plan& parcel, bytes_view entries) {
  reader in(entries);
  for (const parcel_plan::item& item : parcel.items) {
    const auto size = read_value<std::uint64_t>(in);
    if (size != 0) apply_item(item, {in.take(size), size});
  }
}

void contributions::apply_item(const parcel_plan::item& item, bytes_view entries) {
  const array_block& block = memory_.blocks()[item.array];
  const std::size_t size = block.shape->element_size;
  const auto apply_all = [&](const auto& address_of) {
    const auto change_each = [entries, size, address_of](auto change) {
      for (reader in(entries); in.remaining() != 0;) {
        const std::byte* const entry = in.take(sizeof(element_position) + size);
        change(address_of(from_bytes<element_position>(entry)), entry + sizeof(element_position), size);
      }
    };
    if (!plan_.loop.accumulates(item.array)) return change_each(replace_bytes());
    with_addition(numbers_of(plan_.loop, item.array), change_each);
  };
  if (is_on_device_) {
    const byte_buffer copy = packed(item);
    apply_all([&, positions = packed_positions(item.elements)](std::size_t element) {
      return copy.data() + positions[element] * size;
    });
    return memory_.unpack(item.array, item.elements, {copy.data()});
  }
  apply_all([data = block.data, size, end = item.elements.bounds().end](std::size_t element) {
    if (element >= end) throw_corrupt("it contributes to an element that is not shared");
    return data + element * size;
  });
}

}  // namespace ferry::detail
