#include "task/own/order_book.hpp"

#include "call/preconditions.hpp"
#include "call/service.hpp"
#include "memory/service.hpp"

namespace ferry::detail {

order_book::order_book(runtime_context& runtime) : runtime_(runtime), links_(index(runtime.peers.size())) {}

record_batch& order_book::orders_for(int process, urgency how) {
  link& to = links_[index(process)];
  if (to.orders.size() > max_frame_size / 4)
    to.orders.send(runtime_.messages.net(), process, std::exchange(to.how, urgency::normal));
  if (to.orders.size() == 0) to.orders.start(task_orders{});
  if (!std::exchange(to.is_listed, true)) unsent_.push_back(process);
  to.how = std::max(to.how, how);
  return to.orders;
}

void order_book::send_all() {
  for (const int process : unsent_) {
    link& to = links_[index(process)];
    to.orders.send(runtime_.messages.net(), process, std::exchange(to.how, urgency::normal));
    to.is_listed = false;
  }
  unsent_.clear();
}

bool order_book::may_keep_back() const noexcept {
  constexpr std::size_t full_batch = std::size_t{4} << 10U;
  return std::all_of(unsent_.begin(), unsent_.end(), [this](int process) {
    return links_[index(process)].how == urgency::normal && links_[index(process)].orders.size() < full_batch;
  });
}

std::uint32_t order_book::type_of(const task_functions& functions) {
  callables by_kind;
  for (std::size_t kind = 0; kind < device_kinds; ++kind) by_kind[kind] = functions[kind].callable;
  if (last_type_ < types_.size() && types_[last_type_].by_kind == by_kind) return last_type_;

  const auto key = std::bit_cast<decltype(type_numbers_)::key_type>(by_kind);
  if (const auto found = type_numbers_.find(key); found != type_numbers_.end()) return last_type_ = found->second;

  task_type added{by_kind};
  {
    const unlocked while_asking_the_loader(runtime_lock);
    for (std::size_t kind = 0; kind < device_kinds; ++kind) {
      if (by_kind[kind].entry == nullptr) continue;
      added.identities[kind] = describe(by_kind[kind]);
      added.reaches_globals |= reaches_globals(by_kind[kind]);
      if (added.name.empty()) added.name = short_name(display_name(added.identities[kind]));
    }
  }
  const auto [place, is_new] = type_numbers_.try_emplace(key, static_cast<std::uint32_t>(types_.size()));
  if (is_new) types_.push_back(std::move(added));
  return last_type_ = place->second;
}

byte_buffer order_book::preconditions_of(std::uint32_t type, const code_list* arguments) const {
  if (!types_[type].reaches_globals && arguments == nullptr && outgoing_environment == 0) return {};
  const callables by_kind = types_[type].by_kind;
  const unlocked while_reading_globals(runtime_lock);
  return task_preconditions(by_kind, arguments);
}

std::uint32_t order_book::function_for(std::uint32_t type, device kind, int process) {
  const auto which = static_cast<std::size_t>(kind);
  const auto number = static_cast<std::uint32_t>(type * device_kinds + which);
  if (types_[type].known_to[which].insert(process)) {
    memory_writer identity;
    write_value(identity, types_[type].identities[which]);
    record_batch& orders = orders_for(process, urgency::normal);
    orders.put(order_kind::define, number);
    orders.put_bytes(identity.data(), identity.size());
  }
  return number;
}

}  // namespace ferry::detail
