#include "task/run/courier.hpp"

#include "base/text.hpp"
#include "call/service.hpp"
#include "gpu/service.hpp"
#include "memory/service.hpp"

namespace ferry::detail {

namespace {

/// MPI may copy a whole message within one call, during which no task of the process can start or end. So a parcel
/// goes in parts. Where receiving one takes that long, they are received one at a time.
std::size_t part_size_for(std::size_t parcel_size) { return std::max(std::size_t{256} << 10U, parcel_size / 256); }
constexpr std::size_t most_parts_landing = 16;
constexpr duration long_receive = 15us;

/// It ends now.
trace_event as_transfer(time_point start, int from, int to, std::size_t bytes) {
  return {.kind = trace_event::sort::transfer,
          .begin = trace_time(start),
          .end = trace_time(),
          .from = from,
          .where = to,
          .amount = bytes};
}

}  // namespace

struct courier::landing {
  int owner;
  int source;
  std::size_t size;
  time_point start;
  edge awaited;
  pinned_region storage;
  strided_bytes destination;
  byte_buffer packed{};  ///< Unless the bytes can go straight to their place.
  std::span<std::byte> not_posted{};
  std::size_t part_size = 0;
  std::size_t parts_pending = 0;
  bool has_failed = false;
};

void courier::start(local_step& ready) {
  try {
    switch (ready.head.kind) {
      case step_kind::copy:
        return copy(ready);
      case step_kind::send:
        return send(ready);
      case step_kind::allocate:
        return allocate(ready);
      case step_kind::arrival:
        if (const auto landed = ready.owner->landed.extract(ready.head.id)) record(ready, landed.mapped());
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

void courier::allocate(local_step& order) {
  own_device& device = runtime_.get<memory_service>().devices.at(order.head.unit);
  device.slow_work.submit([this, &order, &device, view = order.views.at(0)] {
    std::shared_ptr<std::byte> block;
    std::exception_ptr failure;
    try {
      block = device.hardware.take_zeroed(view.size(), 1, "the data of a task");
    } catch (const target_lost&) {
      failure = std::current_exception();
    } catch (const std::exception& refusal) {
      failure = std::make_exception_ptr(error(concat(refusal.what(), ", or lower graph_options::device_memory")));
    }
    const runtime_guard lock(runtime_lock);
    if (block) {
      const std::span bytes(block.get(), view.size());
      order.owner->memories[view.memory] = {{bytes, &device.hardware, {}, std::move(block)},
                                            runtime_.peers.own_target(order.head.unit).id()};
    }
    observer_.on_end(order, failure, {}, {});
    runtime_.messages.net().flush();
  });
}

void courier::copy(local_step& order) {
  const local_memory& from = order.owner->memory(order.views.at(0).memory);
  const local_memory& to = order.owner->memory(order.views.at(1).memory);
  accelerator* const mover = to.region.device != nullptr ? to.region.device : from.region.device;
  if (mover == nullptr) throw_corrupt("it copies within a node");
  const auto done = [this, &order, start = now(), from = from.target_id, to = to.target_id](const auto& error) {
    const runtime_guard lock(runtime_lock);
    if (runtime_.trace.is_on() && !error) record(order, as_transfer(start, from, to, order.views.front().size()));
    observer_.on_end(order, error, {}, {});
    runtime_.messages.net().flush();
  };
  mover->copy(order.views[0].within(from.region.bytes), from.region.device, order.views[1].within(to.region.bytes),
              to.region.device, done);
}

void courier::send(local_step& order) {
  reader in(order.arguments.view());
  const auto label = take_record<parcel_label>(in);
  const strided_bytes source = order.views.at(0).within(order.owner->memory(order.views[0].memory).region.bytes);
  if (source.is_dense()) return post(order, label, {source.data, source.size()}, nullptr);

  const auto packed = std::make_shared<byte_buffer>();
  packed->resize(source.size());
  if (source.size() <= short_parcel) {
    pack(source, 0, {packed->data(), packed->size()});
    return post(order, label, packed->view(), packed);
  }
  packer_.submit([=, this, &order] {
    pack(source, 0, {packed->data(), packed->size()});
    const runtime_guard lock(runtime_lock);
    post(order, label, packed->view(), packed);
  });
}

void courier::post(local_step& order, const parcel_label& label, bytes_view bytes,
                   const std::shared_ptr<byte_buffer>& packed) {
  const auto peer = static_cast<int>(label.process);
  if (const std::exception_ptr& loss = runtime_.peers.loss(peer)) return observer_.on_end(order, loss, {}, {});

  record_batch message;
  message.start(task_parcel{order.owner->rank});
  message.put(label);
  if (bytes.size() <= short_parcel) message.put_bytes(bytes.data(), bytes.size());
  message.send(runtime_.messages.net(), peer, urgency::prompt);
  if (bytes.size() <= short_parcel) return observer_.on_end(order, nullptr, {}, {});

  struct progress {
    std::shared_ptr<byte_buffer> kept;
    std::size_t parts_pending = 0;
    bool has_failed = false;
  };
  const auto sending = std::make_shared<progress>(progress{packed});
  const auto on_part_sent = [=, this, &order](bool succeeded) {
    sending->has_failed |= !succeeded;
    if (--sending->parts_pending != 0) return;
    if (!sending->has_failed) return observer_.on_end(order, nullptr, {}, {});
    const target_lost lost(runtime_.peers.target_of(peer), concat("ferry: target ", peer, " died in a copy"));
    observer_.on_end(order, std::make_exception_ptr(lost), {}, {});
  };
  const std::size_t part_size = part_size_for(bytes.size());
  for (std::size_t offset = 0; offset < bytes.size(); offset += part_size) {
    ++sending->parts_pending;
    const bytes_view part = bytes.subspan(offset, std::min(part_size, bytes.size() - offset));
    runtime_.messages.net().bulk(peer)->send_bulk(peer, bulk_channel::stream::parcels, part, on_part_sent);
  }
  runtime_.messages.net().hurry();
}

void courier::record(const local_step& order, trace_event transfer) {
  transfer.name = order.trace_name;
  transfer.task = trace_id_of(order.owner->rank, order.head.task);
  runtime_.trace.add(transfer);
}

void courier::on_parcel(int source, int owner, reader& in) {
  const auto label = take_record<parcel_label>(in);
  const std::size_t size = label.view.size();
  if (runtime_.messages.net().bulk(source) == nullptr) throw_corrupt("it is a parcel from the same node");

  pinned_region storage;
  if (observer_.on_landing(owner, label.awaited))
    storage = runtime_.get<memory_service>().buffers.cpu().pin({label.storage.slot, label.storage.generation});
  const strided_bytes destination = storage.bytes.empty() ? strided_bytes{} : label.view.within(storage.bytes);
  const auto parcel =
      std::make_shared<landing>(landing{owner, source, size, now(), label.awaited, std::move(storage), destination});
  ++landings_;
  if (size <= short_parcel) {
    if (destination.data != nullptr) unpack({in.take(size), size}, destination, 0);
    return finish_landing(*parcel);
  }

  const bool lands_in_place = destination.data != nullptr && destination.is_dense();
  if (!lands_in_place) parcel->packed.resize(size);
  parcel->not_posted = {lands_in_place ? destination.data : parcel->packed.data(), size};
  parcel->part_size = part_size_for(size);
  inflows_[source].waiting.push_back(parcel);
  receive_parts(source);
  runtime_.messages.net().hurry();
}

void courier::receive_parts(int source) {
  inflow& from = inflows_[source];
  while (from.parts_pending < from.window && !from.waiting.empty()) {
    const std::shared_ptr<landing> parcel = from.waiting.front();
    const std::span<std::byte> part = parcel->not_posted.first(std::min(parcel->part_size, parcel->not_posted.size()));
    if (parcel->not_posted.size() == parcel->size) parcel->start = now();
    parcel->not_posted = parcel->not_posted.subspan(part.size());
    if (parcel->not_posted.empty()) from.waiting.pop_front();
    ++parcel->parts_pending;
    ++from.parts_pending;
    const time_point start = now();
    runtime_.messages.net().bulk(source)->receive_bulk(source, bulk_channel::stream::parcels, part,
                                                       [=, this, &from](bool succeeded) {
                                                         --from.parts_pending;
                                                         parcel->has_failed |= !succeeded;
                                                         if (--parcel->parts_pending == 0 && parcel->not_posted.empty())
                                                           put_in_place(parcel);
                                                         receive_parts(source);
                                                       });
    from.window = now() - start > long_receive ? 1 : std::min(from.window + 1, most_parts_landing);
  }
}

void courier::put_in_place(const std::shared_ptr<landing>& parcel) {
  const bool needs_unpacking = parcel->packed.size() != 0 && parcel->destination.data != nullptr;
  if (parcel->has_failed || !needs_unpacking) return finish_landing(*parcel);
  packer_.submit([this, parcel] {
    unpack(parcel->packed.view(), parcel->destination, 0);
    const runtime_guard lock(runtime_lock);
    finish_landing(*parcel);
    runtime_.messages.net().flush();
  });
}

void courier::finish_landing(const landing& parcel) {
  --landings_;
  observer_.on_landed(parcel.owner, parcel.awaited, !parcel.has_failed,
                      as_transfer(parcel.start, parcel.source, runtime_.peers.own_rank(), parcel.size));
  runtime_.messages.wake_waiters();
}

}  // namespace ferry::detail
