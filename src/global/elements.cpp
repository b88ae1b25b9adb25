// The long way to single elements: the first access to a part of this node, and any to one of another.
#include "global/service.hpp"

#include <deque>
#include <map>

namespace ferry::detail {
namespace {

/// Under the runtime's lock.
pending_reply ask_owner(global_service& global, int rank, access_list& accesses) {
  global.writes.send_all();
  pending_reply asked(global.messages, rank);
  accesses.send(global.messages.net(), rank, asked.number());
  global.messages.net().flush();
  return asked;
}

/// Collects the loads for each part of another node, and keeps a few messages of them in flight.
class far_gatherer {
 public:
  far_gatherer(global_service& global, const global_state& array, element_access how)
      : global_(global), array_(array), how_(how) {}

  void add(element_place place, std::byte* result) {
    constexpr std::size_t most_result_bytes = std::size_t{256} << 10U;
    loads& to_part = filling_[place.part];
    to_part.accesses.add(array_.blocks[place.part], how_, array_.shape.element_size, place.offset, nullptr);
    to_part.results.push_back(result);
    if (to_part.accesses.is_full() || to_part.results.size() * array_.shape.element_size >= most_result_bytes) {
      send(place.part, to_part);
    }
  }

  void finish() {
    for (auto& [part, to_part] : filling_) {
      if (!to_part.accesses.empty()) send(part, to_part);
    }
    while (!in_flight_.empty()) take_oldest();
  }

 private:
  struct loads {
    access_list accesses;
    std::vector<std::byte*> results;
  };

  void send(std::size_t part, loads& to_part) {
    constexpr std::size_t most_in_flight = 32;
    if (in_flight_.size() == most_in_flight) take_oldest();
    std::unique_lock lock(runtime_lock);
    pending_reply asked = ask_owner(global_, array_.rank_of(part), to_part.accesses);
    lock.unlock();
    in_flight_.emplace_back(std::move(asked), std::exchange(to_part.results, {}));
  }

  void take_oldest() {
    auto& [asked, results] = in_flight_.front();
    reader in(asked.answer(results.size() * array_.shape.element_size));
    for (std::byte* result : results) in.get(result, array_.shape.element_size);
    in_flight_.pop_front();
  }

  global_service& global_;
  const global_state& array_;
  element_access how_;
  std::map<std::size_t, loads> filling_;
  std::deque<std::pair<pending_reply, std::vector<std::byte*>>> in_flight_;
};

}  // namespace

void access_element(const global_view& view, element_place place, element_access how, const void* operands,
                    void* result) {
  global_state& array = global_state::of(view);
  const std::size_t size = array.shape.element_size;
  auto& global = service_of<global_service>();
  std::unique_lock lock(runtime_lock);
  if (std::byte* const block = global.arrays.reach_locked(array, place.part)) {
    actor_for(how, size)(block + place.offset, size, static_cast<const std::byte*>(operands),
                         static_cast<std::byte*>(result));
  } else if (!how.wants_result) {
    global.writes.add(array.blocks[place.part], how, size, place.offset, operands);
  } else {
    access_list one;
    one.add(array.blocks[place.part], how, size, place.offset, operands);
    pending_reply asked = ask_owner(global, array.rank_of(place.part), one);
    lock.unlock();
    std::memcpy(result, asked.answer(size).data(), size);
  }
}

void gather_elements(const global_view& view, std::span<const element_place> places, element_kind kind, void* results) {
  if (places.empty()) return;
  global_state& array = global_state::of(view);
  const std::size_t size = array.shape.element_size;
  const element_access how{element_action::load, kind, true};
  const element_actor load = actor_for(how, size);
  auto& global = service_of<global_service>();
  far_gatherer far(global, array, how);
  auto* result = static_cast<std::byte*>(results);
  for (const element_place& place : places) {
    if (std::byte* const block = global.arrays.reach(array, place.part)) {
      load(block + place.offset, size, nullptr, result);
    } else {
      far.add(place, result);
    }
    result += size;
  }
  far.finish();
}

}  // namespace ferry::detail
