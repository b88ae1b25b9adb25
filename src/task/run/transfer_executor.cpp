#include "task/run/transfer_executor.hpp"

#include "base/text.hpp"

namespace ferry::detail {
namespace {

trace_event named_for(const local_step& order, trace_event event) noexcept {
  event.name = order.trace_name;
  event.task = trace_id_of(order.owner->rank, order.head.task);
  return event;
}

/// The notice of a send holds the rank of the graph's owner, then the send and its arrival.
transfer_notice notice_of(int owner, const send_order& sent) noexcept {
  return {sent.process, {index(owner), sent.awaited.input, sent.awaited.waiting}};
}

int owner_in(const transfer_notice& notice) noexcept { return static_cast<int>(notice.words[0]); }
edge edge_in(const transfer_notice& notice) noexcept { return {notice.words[1], notice.words[2]}; }

}  // namespace

void transfer_executor::start(local_step& ready) {
  try {
    switch (ready.head.kind) {
      case step_kind::copy:
        return copy(ready);
      case step_kind::send:
        return send(ready);
      case step_kind::allocate:
        return allocate(ready);
      case step_kind::arrival:
        if (const auto event = ready.owner->arrived.extract(ready.head.id))
          trace_.add(named_for(ready, event.mapped()));
        break;
      case step_kind::free:
        ready.owner->memories.erase(ready.views.at(0).memory);
        break;
      default:
        break;
    }
  } catch (...) {
    return observer_.on_end(ready, std::current_exception(), {}, {});
  }
  observer_.on_end(ready, nullptr, {}, {});
}

void transfer_executor::allocate(local_step& order) {
  own_device& device = devices_.at(order.head.unit);
  device.slow_work.submit([this, &order, &device, id = order.views.at(0).memory, size = order.views.at(0).size()] {
    std::shared_ptr<std::byte> block;
    std::exception_ptr failure;
    try {
      block = device.hardware.take_zeroed(size, 1, "the data of a task");
    } catch (const target_lost&) {
      failure = std::current_exception();
    } catch (const std::exception& refusal) {
      failure = std::make_exception_ptr(error(concat(refusal.what(), ", or lower graph_options::device_memory")));
    }
    const runtime_guard lock(runtime_lock);
    if (block) {
      const std::span bytes(block.get(), size);
      order.owner->memories[id] = {{bytes, &device.hardware, {}, std::move(block)},
                                   messages_.peers.own_target(order.head.unit).id()};
    }
    observer_.on_end(order, failure, {}, {});
    messages_.net().flush();
  });
}

void transfer_executor::copy(local_step& order) {
  transfer wanted{local_end(order, 0), local_end(order, 1), ender_of(order)};
  if (trace_.is_on()) wanted.traced = named_for(order, {.kind = trace_event::sort::transfer});
  transfers_.start(std::move(wanted));
}

void transfer_executor::send(local_step& order) {
  reader in(order.arguments.view());
  const auto sent = take_record<send_order>(in);
  transfers_.start({.from = local_end(order, 0),
                    .to = {sent.storage, order.views.at(1).layout()},
                    .done = ender_of(order),
                    .notice = notice_of(order.owner->rank, sent)});
}

transfer_end transfer_executor::local_end(const local_step& order, std::size_t view) const {
  const memory_view& used = order.views.at(view);
  const local_memory& memory = order.owner->memory(used.memory);
  static_cast<void>(used.within(memory.region.bytes));
  return transfer_end::at(memory.region.bytes.data(), used.layout(), messages_.peers.target_with_id(memory.target_id));
}

transfer_callback transfer_executor::ender_of(local_step& order) {
  return [this, &order](const std::exception_ptr& error) { observer_.on_end(order, error, {}, {}); };
}

bool transfer_executor::on_arriving(const transfer_notice& notice) {
  return observer_.on_arriving(owner_in(notice), edge_in(notice));
}

void transfer_executor::on_arrived(const transfer_notice& notice, bool succeeded, const trace_event& event) {
  observer_.on_arrived(owner_in(notice), edge_in(notice), succeeded, event);
  messages_.wake_waiters();
}

}  // namespace ferry::detail
