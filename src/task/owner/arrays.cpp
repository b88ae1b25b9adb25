// A graph's arrays: their memory on each node, and the owner's reads and writes.
#include "base/text.hpp"
#include "task/loop_run/array_block.hpp"
#include "task/owner/graph_state.hpp"

namespace ferry::detail {
namespace {

/// A longer `write` waits for the tasks before it rather than take a copy.
constexpr std::size_t longest_late_write = std::size_t{64} << 20U;

std::size_t bytes_in(const box& whole, std::size_t element_size) {
  std::size_t bytes = element_size;
  for (const index_interval& axis : whole.axes()) {
    if (static_cast<std::ptrdiff_t>(axis.size()) < 0 || __builtin_mul_overflow(bytes, axis.size(), &bytes)) {
      throw make_error(
          "cannot make an array: no machine has that much memory. Check its extents for a negative number");
    }
  }
  return bytes;
}

/// Arrays that all start a page would compete for the same sets of the cache, in a kernel that streams through many.
std::size_t staggered_start(std::size_t bytes, std::size_t number) noexcept {
  constexpr std::size_t page = 4096;
  constexpr std::size_t alignment = 128;
  return bytes < page ? 0 : number * 5 * alignment % page;
}

auto unpacker_of(bytes_view values) {
  return [values](std::byte* memory, const strided_layout& slice) {
    copy_strided(values.data(), slice.packed(), memory, slice);
  };
}

auto packer_into(std::span<std::byte> values) {
  return [values](const std::byte* memory, const strided_layout& slice) {
    copy_strided(memory, slice, values.data(), slice.packed());
  };
}

/// Keeps the memory of a borrowed array, though its graph be gone.
class loan final : public shared_state {
 public:
  loan(std::shared_ptr<graph_state> graph, shared_array array, pinned_region memory) noexcept
      : graph_(std::move(graph)), array_(std::move(array)), memory_(std::move(memory)) {}
  ~loan() override { graph_lock(*graph_)->end_loan(*array_); }

 private:
  std::shared_ptr<graph_state> graph_;
  shared_array array_;
  pinned_region memory_;
};

}  // namespace

array_state::~array_state() { graph_lock(*graph)->release_array(*this); }

shared_handle graph_state::make_array(std::string_view name, const box& whole, std::size_t element_size,
                                      bool isa_dependent) {
  if (isa_dependent && machine_.mixes_isas) {
    throw make_error(
        "a long double has another layout on some of this graph's targets, and arrays move as bytes. Use double");
  }
  array_pool::description described{std::string(name), whole, element_size};
  array_record* const spare = spares_.take(described);
  const bool recurs = spare != nullptr || spares_.was_dropped(described);
  if (name.empty()) ++arrays_made_;
  array_record& record = spare != nullptr
                             ? *spare
                             : allocate_array(name.empty() ? concat("array", arrays_made_) : described.name, described);
  trim_spares(clock());

  auto* const made = new array_state(shared_from_this(), record, std::move(described));
  made->has_old_values = made->is_known_to_loops = spare != nullptr;
  made->recurs = recurs;
  return shared_handle(made);
}

/// It is refused only once there are no spares.
array_record& graph_state::allocate_array(const std::string& name, const array_pool::description& described) {
  const std::size_t bytes = bytes_in(described.whole, described.element_size);
  while (true) {
    try {
      if (bytes > memory_left_) {
        throw make_error("cannot make the array ", name, " of ", describe_bytes(bytes),
                         ": the nodes of its graph have ", describe_bytes(memory_left_),
                         " left. Drop other arrays, or use more nodes");
      }
      array_record& record = add_array(name, described.whole, described.element_size, bytes);
      storages_.at(record.id).bytes = bytes;
      memory_left_ -= std::min(bytes, memory_left_);
      return record;
    } catch (const error&) {
      if (owner_ == nullptr || spares_.bytes() == 0) throw;
    }
    free_spares();
  }
}

array_record& graph_state::add_array(const std::string& name, const box& whole, std::size_t element_size,
                                     std::size_t reserved) {
  const std::size_t bytes = bytes_in(whole, element_size);
  const std::size_t offset = staggered_start(bytes, storages_.size());
  std::vector<resource> by_space;
  try {
    by_space = allocate_on_nodes(offset + bytes, reserved);
  } catch (const error& refusal) {
    constexpr std::string_view prefix = "ferry: ";
    std::string_view why = refusal.what();
    if (why.starts_with(prefix)) why.remove_prefix(prefix.size());
    throw make_error("cannot make the array ", name, " of ", describe_bytes(bytes), ": ", why);
  }
  const resource& own = by_space[index(machine_.home)];
  pinned_region home = owner_->buffers.cpu().pin({own.slot, own.generation});
  array_record& record = plan().add_array(name, whole, element_size);
  record.offset = offset;
  storages_.emplace(record.id, storage{std::move(by_space), std::move(home), {}});
  return record;
}

/// Each node gets room for all of it, which takes memory only where it is touched. Nobody knows yet where that will be,
/// so the nodes share the bytes to be `reserved` in proportion to their memory.
std::vector<resource> graph_state::allocate_on_nodes(std::size_t bytes, std::size_t reserved) {
  buffer_allocator& buffers = owner_->buffers;
  const process_table& peers = owner_->messages.peers;
  const auto wanted_in = [&](std::size_t space) {
    const double share = static_cast<double>(machine_.spaces[space].capacity) / static_cast<double>(memory_);
    const auto reserved_there = static_cast<std::uint64_t>(share * static_cast<double>(reserved));
    return allocation{.size = bytes, .is_sparse = true, .reserved = reserved_there};
  };
  const auto cpu_of = [&](std::size_t space, std::size_t turn) {
    return peers.target_of(machine_.spaces[space].processes[turn]);
  };

  std::vector<resource> by_space(machine_.spaces.size());
  std::exception_ptr refusal;
  {
    const unlocked while_asking(planning_lock);
    by_space[index(machine_.home)] = buffers.allocate(peers.target_of(machine_.owner), wanted_in(index(machine_.home)));
    std::map<std::size_t, request> replies;
    for (std::size_t space = 0; space < machine_.spaces.size(); ++space) {
      if (space != index(machine_.home) && !machine_.spaces[space].is_device())
        buffers.ask_for(cpu_of(space, 0), wanted_in(space), replies[space]);
    }
    for (auto& [space, reply] : replies) {
      const allocation wanted = wanted_in(space);
      // A node is of use for as long as any of its processes lives.
      for (std::size_t turn = 0; turn < machine_.spaces[space].processes.size() && by_space[space].slot == 0; ++turn) {
        try {
          if (turn == 0) reply.collect();
          by_space[space] = turn == 0 ? buffer_allocator::take_answer(cpu_of(space, 0), wanted, reply)
                                      : buffers.allocate(cpu_of(space, turn), wanted);
        } catch (const target_lost&) {  // NOLINT(bugprone-empty-catch): the planner hears of it.
        } catch (...) {
          refusal = std::current_exception();
        }
      }
    }
  }
  check_open();
  if (!refusal) return by_space;
  for (const resource& each : by_space) owner_->release(each);
  owner_->send();
  rethrow_collected(refusal);
}

void graph_state::drop_one(array_record& array) {
  loops_.drop(array);
  plan().drop_array(array);
}

void graph_state::release_array(array_state& array) noexcept {
  if (owner_ != nullptr && !is_closed_ && !keep_as_spare(array)) drop(array.record);
}

void graph_state::drop(array_record* array) noexcept {
  if (owner_ == nullptr || is_closed_) return;
  auto each = scratches_.lower_bound({array->id, 0});
  for (; each != scratches_.end() && each->first.first == array->id; each = scratches_.erase(each)) {
    drop_one(*each->second.array);
  }
  drop_one(*array);
  advance();
  owner_->send();
}

void graph_state::retire(const array_record& unused) {
  loops_.forget(unused);
  auto entry = storages_.extract(unused.id);
  storage& memory = entry.mapped();
  for (int process = 0; index(process) < memory.attached.has_rank.size(); ++process) {
    if (memory.attached.has_rank[index(process)] == 0) continue;
    owner_->orders_for(process, urgency::normal).put(order_kind::detach, unused.id);
  }

  // A process that has died never says that it is done with the memory.
  const resource& own = memory.by_space[index(machine_.home)];
  if (has_lost_a_process_) owner_->buffers.cpu().discard_orphan({own.slot, own.generation});
  for (const resource& each : memory.by_space) owner_->release(each);
  memory_left_ += memory.bytes;
}

step& graph_state::ask_for_access(const array_part& part, std::size_t count, use_mode mode, completion& granted) {
  const bool writes = mode != use_mode::in;
  const box where = part.where();
  if (count != where.size()) {
    throw make_error("cannot ", writes ? "write " : "read ", record_of(part).describe(where), ": it has ", where.size(),
                     " elements, and the range ", count, ". Use slice or a std::span to make them equal");
  }
  if (writes) wait_for_room();
  const array_state& state = state_of(part);
  if (mode == use_mode::out && where == state.record->whole && loops_.idle()) state.has_old_values = false;
  renew(part);

  array_record& array = *state.record;
  step& access = draft(step_kind::host_access);
  access.priority = std::numeric_limits<int>::max();
  step_table::add_use(access, {&array, where, mode != use_mode::out, writes});
  task_payload& payload = payload_of(access);
  payload.granted = &granted;
  payload.name = concat(mode == use_mode::inout ? "borrow " : writes ? "write " : "read ", array.name);
  enter(access);
  advance();
  owner_->send();
  return access;
}

/// Of an access that has been granted, and ends with this.
void graph_state::use_at_home(step& access, const home_copy& copy) {
  const use& used = access.uses.front();
  std::byte* const memory = storages_.at(used.array->id).home.bytes.data();
  const strided_layout slice = view_of(used).layout();
  {
    const unlocked while_copying(planning_lock);
    copy(memory, slice);
  }
  plan().on_done(access, 0, clock());
  advance();
  owner_->send();
}

void graph_state::grant(step& access) {
  if (access.kind == step_kind::lease) return loops_.on_granted(access);
  task_payload& payload = payload_of(access);
  if (payload.granted != nullptr) return owner_->complete(*std::exchange(payload.granted, nullptr));
  owner_->late_writer.submit([this, &access, &messages = owner_->messages, values = payload.arguments.view()] {
    graph_lock(*this)->use_at_home(access, unpacker_of(values));
    const runtime_guard lock(runtime_lock);
    messages.net().flush();
  });
}

void graph_state::write(const array_part& part, bytes_view values, std::size_t count) {
  completion granted;
  step& access = ask_for_access(part, count, use_mode::out, granted);
  if (!granted.is_done() && values.size() <= longest_late_write) {
    byte_buffer kept;
    try {
      const unlocked while_copying(planning_lock);
      kept.assign(values);
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): with no memory for a copy, it waits.
    }
    if (!granted.is_done() && kept.size() == values.size()) {
      pending_bytes_ += kept.size();
      payload_of(access).weight += kept.size();
      payload_of(access).arguments = std::move(kept);
      payload_of(access).granted = nullptr;
      return;
    }
  }
  if (!granted.is_done()) await(granted);
  use_at_home(access, unpacker_of(values));
}

void graph_state::read(const array_part& part, std::span<std::byte> values, std::size_t count) {
  completion granted;
  step& access = ask_for_access(part, count, use_mode::in, granted);
  if (!granted.is_done()) await(granted);
  if (granted.error) rethrow_collected(granted.error);
  use_at_home(access, packer_into(values));
}

/// As far as the planner knows, the owner reads and writes the part at once. Loops and tasks are refused it meanwhile.
shared_handle graph_state::borrow(const array_part& part, placed_view& lent) {
  renew(part);
  array_record& array = record_of(part);
  const shared_array known = loops_.array_for(array);
  // A read comes first, since a write that meets poison would spread that over all of the part.
  for (const use_mode mode : {use_mode::in, use_mode::inout}) {
    completion granted;
    step& access = ask_for_access(part, part.where().size(), mode, granted);
    if (!granted.is_done()) await(granted);
    if (granted.error) rethrow_collected(granted.error);
    use_at_home(access, [](std::byte* /*memory*/, const strided_layout& /*slice*/) {});
  }
  const resource& own = storages_.at(array.id).by_space[index(machine_.home)];
  pinned_region memory = owner_->buffers.cpu().pin({own.slot, own.generation});
  ++known->loans;
  ++loans_;
  lent = place_slice(part.where(), array.whole);
  lent.data = memory.bytes.data() + array.offset;
  return shared_handle(new loan(shared_from_this(), known, std::move(memory)));
}

void graph_state::end_loan(loop_array& array) noexcept {
  --array.loans;
  --loans_;
}

}  // namespace ferry::detail
