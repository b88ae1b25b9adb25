#include "global/owner_side.hpp"

#include "call/service.hpp"
#include "global/access_list.hpp"
#include "global/array_state.hpp"
#include "global/pattern.hpp"
#include "memory/service.hpp"

#include <algorithm>

namespace ferry::detail {
namespace {

/// The parts that one message uses, pinned until it is done.
class pinned_parts {
 public:
  explicit pinned_parts(runtime_context& runtime) : runtime_(runtime) {}

  /// Empty if the part is gone, which is then the message's error.
  std::span<std::byte> bytes_of(const resource& part) {
    const auto known = std::find_if(pins_.begin(), pins_.end(), [&](const auto& each) { return each.first == part; });
    if (known != pins_.end()) return known->second.bytes;
    if (part.owner != runtime_.peers.target_of(runtime_.peers.own_rank())) throw_corrupt("it names another's part");
    const pinned_region& pinned =
        pins_.emplace_back(part, runtime_.get<memory_service>().buffers.cpu().pin({part.slot, part.generation})).second;
    if (pinned.bytes.empty()) error = std::make_exception_ptr(freed_array(part.owner));
    return pinned.bytes;
  }

  std::exception_ptr error;

 private:
  runtime_context& runtime_;
  std::vector<std::pair<resource, pinned_region>> pins_;
};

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

void serve_pattern(bool is_write, pinned_parts& parts, reader& in, writer& results) {
  const std::span<std::byte> block = parts.bytes_of(read_value<resource>(in));
  const auto elements = read_value<pattern>(in);
  if (block.empty()) return;
  if (!elements.fits_in(block.size())) throw_corrupt("a copy reaches past its part");
  if (is_write) {
    copy_elements(in.take(elements.size()), elements.packed(), block.data(), elements);
  } else {
    copy_elements(block.data(), elements, results.extend(elements.size()), elements.packed());
  }
}

template <class Serve>
void serve_and_answer(runtime_context& runtime, int source, request_number number, Serve serve) {
  pinned_parts parts(runtime);
  memory_writer reply;
  write_message(reply, result_header{number});
  serve(parts, reply);
  if (parts.error) {
    runtime.messages.answer_with(source, number, parts.error);
  } else {
    runtime.messages.net().send(source, reply);
  }
  runtime.messages.net().flush();
}

}  // namespace

void serve_elements(runtime_context& runtime, int source, access_elements head, reader& in) {
  serve_and_answer(runtime, source, head.request, [&in](pinned_parts& parts, writer& reply) {
    while (in.remaining() != 0) {
      const auto group = from_bytes<access_group>(in.take(sizeof(access_group)));
      serve_group(group, parts.bytes_of(group.part), in, reply);
    }
  });
}

void serve_access(runtime_context& runtime, int source, access_pattern head, reader& in) {
  serve_and_answer(runtime, source, head.request,
                   [&](pinned_parts& parts, writer& reply) { serve_pattern(head.is_write != 0, parts, in, reply); });
}

}  // namespace ferry::detail
