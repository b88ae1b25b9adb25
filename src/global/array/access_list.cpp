#include "global/array/access_list.hpp"

#include "memory/hazard_tracker.hpp"

#include <cstring>

namespace ferry::detail {
namespace {

constexpr std::size_t operand_count(element_action action) noexcept {
  if (action == element_action::load) return 0;
  return action == element_action::compare_exchange ? 2 : 1;
}

template <class T, element_action Action>
void act_on_number(std::byte* element, std::size_t /*size*/, const std::byte* operands, std::byte* result) {
  std::array<T, 2> values{};
  if constexpr (Action != element_action::load) std::memcpy(values.data(), operands, operand_count(Action) * sizeof(T));
  const T before = act_on<Action>(*reinterpret_cast<T*>(element), values.data());
  if (result != nullptr) std::memcpy(result, &before, sizeof before);
}

void load_bytes(std::byte* element, std::size_t size, const std::byte* /*operands*/, std::byte* result) {
  if (result != nullptr) std::memcpy(result, element, size);
}

void store_bytes(std::byte* element, std::size_t size, const std::byte* operands, std::byte* /*result*/) {
  std::memcpy(element, operands, size);
}

template <class T, element_action... Actions>
element_actor choose_among(element_action action) {
  element_actor found = nullptr;
  ((found = action == Actions ? act_on_number<T, Actions> : found), ...);
  return found;
}

/// Only these actions depend on more than the bits.
template <class T>
element_actor arithmetic_actor(element_action action) {
  using enum element_action;
  return choose_among<T, add, minimum, maximum>(action);
}

template <class Unsigned>
element_actor actor_for_word(element_access how) {
  using enum element_action;
  const element_actor on_bits =
      choose_among<Unsigned, load, store, exchange, compare_exchange, bit_and, bit_or, bit_xor>(how.action);
  if (on_bits != nullptr) return on_bits;
  if (how.kind == element_kind::unsigned_integer) return arithmetic_actor<Unsigned>(how.action);
  if (how.kind == element_kind::signed_integer) return arithmetic_actor<std::make_signed_t<Unsigned>>(how.action);
  if (sizeof(Unsigned) == sizeof(float)) return arithmetic_actor<float>(how.action);
  return sizeof(Unsigned) == sizeof(double) ? arithmetic_actor<double>(how.action) : nullptr;
}

element_actor find_actor(element_access how, std::size_t element_size) {
  if (how.kind == element_kind::bytes) {
    if (how.action == element_action::load) return load_bytes;
    return how.action == element_action::store ? store_bytes : nullptr;
  }
  if (element_size == 1) return actor_for_word<std::uint8_t>(how);
  if (element_size == 2) return actor_for_word<std::uint16_t>(how);
  if (element_size == 4) return actor_for_word<std::uint32_t>(how);
  return element_size == 8 ? actor_for_word<std::uint64_t>(how) : nullptr;
}

void serve_group(const access_group& group, std::span<std::byte> block, reader& in, writer& results) {
  const std::size_t size = group.element_size;
  const std::size_t operand_size = operand_count(group.how.action) * size;
  if (block.empty()) {
    in.take(group.count * (sizeof(std::uint64_t) + operand_size));
    return;
  }
  const element_actor act = actor_for(group.how, size);
  const std::size_t misalignment = group.how.kind != element_kind::bytes ? size - 1 : 0;
  for (std::size_t done = 0; done < group.count; ++done) {
    const auto offset = read_value<std::uint64_t>(in);
    if (offset > block.size() || size > block.size() - offset || (offset & misalignment) != 0) {
      throw_corrupt("an element is not in its part");
    }
    act(block.data() + offset, size, in.take(operand_size), group.how.wants_result ? results.extend(size) : nullptr);
  }
}

}  // namespace

element_actor actor_for(element_access how, std::size_t element_size) {
  const element_actor found = find_actor(how, element_size);
  if (found == nullptr) throw_corrupt("an action does not suit its element");
  return found;
}

std::byte* access_list::extend(std::size_t size) {
  const std::size_t used = bytes_.size();
  if (used + size > bytes_.capacity()) bytes_.resize(2 * (used + size));
  bytes_.resize_within_capacity(used + size);
  return bytes_.data() + used;
}

void access_list::end_group() noexcept { std::memcpy(bytes_.data() + group_at_, &group_, sizeof group_); }

void access_list::add(const resource& part, element_access how, std::size_t element_size, std::uint64_t offset,
                      const void* operands) {
  if (empty() || group_.part != part || group_.how != how) {
    if (empty()) {
      bytes_.resize(access_elements::size);
    } else {
      end_group();
    }
    const std::size_t start = bytes_.size();
    extend(sizeof group_);
    group_at_ = start;
    group_ = {part, element_size, 0, how};
  }
  const std::size_t operand_size = operand_count(how.action) * element_size;
  std::byte* const entry = extend(sizeof offset + operand_size);
  std::memcpy(entry, &offset, sizeof offset);
  if (operand_size != 0) std::memcpy(entry + sizeof offset, operands, operand_size);
  ++group_.count;
}

void access_list::send(network& net, int peer, std::uint32_t request) {
  end_group();
  access_elements{request}.write_at(bytes_.data());
  net.send_copy(peer, bytes_.view(), access_elements::type.how);
  group_.count = 0;
  bytes_.resize_within_capacity(0);
}

void serve_elements(messenger& messages, cpu_device& memory, int source, access_elements head, reader& in) {
  std::unordered_map<resource, pinned_region, resource_hash> pins;
  std::exception_ptr failure;
  memory_writer reply;
  write_message(reply, result_header{head.request});
  while (in.remaining() != 0) {
    const auto group = from_bytes<access_group>(in.take(sizeof(access_group)));
    if (group.part.owner != messages.peers.own_target()) throw_corrupt("it names another's part");
    const auto [pin, is_new] = pins.try_emplace(group.part);
    if (is_new) pin->second = memory.pin({group.part.slot, group.part.generation});
    if (is_new && pin->second.bytes.empty()) failure = std::make_exception_ptr(stale_error(group.part));
    serve_group(group, pin->second.bytes, in, reply);
  }
  if (failure) {
    messages.answer_with(source, head.request, failure);
  } else {
    messages.net().send(source, reply);
  }
  messages.net().flush();
}

}  // namespace ferry::detail
