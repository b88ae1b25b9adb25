#include "task/loop_run/part_runner.hpp"

#include "base/scope_exit.hpp"
#include "call/preconditions.hpp"
#include "device/cpu/core_share.hpp"
#include "runtime/trace/loop_run.hpp"
#include "task/loop_run/inspection.hpp"
#include "task/loop_run/part_check.hpp"

#include <algorithm>
#include <functional>
#include <mutex>
#include <set>

namespace ferry::detail {
namespace {

/// A device and the trace may keep a kernel's site for longer than its plan lives.
const char* lasting_copy_of(const std::string& name) {
  static constinit spin_lock lock;
  static auto* const names = new std::set<std::string>;
  const std::lock_guard guard(lock);
  return names->insert(name).first->c_str();
}

}  // namespace

part_runner::part_runner(member_plan plan, local_function* function, member_context& member)
    : plan_(std::move(plan)),
      function_(function),
      member_(member),
      channel_(member.channel),
      device_(member.place.device),
      site_{lasting_copy_of(plan_.loop.name), "", 0},
      is_serial_(plan_.loop.accumulates()),
      memory_(plan_, member.place),
      contributions_(plan_, memory_, device_ != nullptr) {
  if (plan_.aim == member_plan::purpose::run && plan_.loop.result_size != 0) tree_.emplace(plan_.loop, plan_.part);
  if (member.parts.trace.is_on()) trace_name_ = member.parts.trace.number_for(plan_.loop.name);
}

void part_runner::execute(const received_command& command) {
  trace_recorder& trace = member_.parts.trace;
  const bool is_traced = trace.is_on() && (!plan_.part.empty() || !plan_.receives.empty());
  const time_point start = is_traced ? now() : time_point();
  command_ = &command;
  is_timed_ = is_traced || command.has(loop_command::is_timed);
  kernel_time_ = channel_.time_waited = {};
  bytes_received_ = 0;
  std::exception_ptr broken;
  try {
    go_through_steps();
  } catch (const stream_aborted&) {
    throw;
  } catch (...) {
    broken = std::current_exception();
  }
  if (broken) channel_.give_up(command.number, broken);

  if (command.has(loop_command::is_timed) && !plan_.part.empty()) {
    const double seconds = std::chrono::duration<double>(kernel_time_).count();
    channel_.add_note(command.number, loop_note::sort::seconds, std::as_bytes(std::span(&seconds, 1)));
  }
  if (!is_traced) return;
  const int owner = channel_.address().owner;
  trace_loop(trace, {trace_name_, owner, member_.place.target_id, trace_id_of(owner, command.serial), start, now(),
                     kernel_time_, channel_.time_waited, bytes_received_, plan_.bytes_used,
                     command.has(loop_command::is_checked), plan_.is_scattered});
}

void part_runner::launch(const received_command& command) {
  command_ = &command;
  memory_.prepare();
  views_ = views_of(memory_.blocks());
  invoke(incoming_loop::request::run_on_device, plan_.part, views_.data());
}

/// Every step that another member waits for is taken, whether or not the kernel runs.
void part_runner::go_through_steps() {
  if (command_->has(loop_command::meets_first)) channel_.meet_node();
  prepare();
  for (const parcel_plan& parcel : plan_.sends) send(parcel);
  const bool runs_inside_first = !plan_.inside.empty() && !command_->has(loop_command::is_checked);
  if (runs_inside_first) run_kernel(plan_.inside);
  for (const parcel_plan& parcel : plan_.receives) receive(parcel);
  if (plan_.meets_before_kernel) channel_.meet_node();

  if (plan_.aim == member_plan::purpose::inspect && channel_.may_run(command_->number)) {
    memory_writer found;
    write_value(found, inspect(plan_, memory_.on_cpu().blocks));
    channel_.add_note(command_->number, loop_note::sort::rows, found.view());
  } else if (plan_.aim == member_plan::purpose::run) {
    contributions_.begin();
    if (plan_.meets_after_kernel) channel_.meet_node();
    if (runs_inside_first) {
      run_rim();
    } else {
      run_kernel(plan_.part);
    }
    if (plan_.meets_after_kernel) channel_.meet_node();
    if (!plan_.contributes.empty() || !plan_.collects.empty()) exchange_contributions();
    if (tree_) reduce();
  }
  memory_.release();
}

void part_runner::prepare() {
  if (device_ != nullptr) {
    const bool copies = !plan_.sends.empty() || !plan_.receives.empty() || !plan_.contributes.empty() ||
                        plan_.aim != member_plan::purpose::run ||
                        std::ranges::any_of(plan_.arrays, &array_plan::allocates);
    if (copies || is_timed_ || command_->has(loop_command::is_checked)) channel_.settle();
    if (member_.place.copier == nullptr && function_ != nullptr && !plan_.part.empty()) {
      attempt([this] { invoke(incoming_loop::request::describe, plan_.part, nullptr); });
    }
  }
  if (!memory_.prepare() || plan_.aim != member_plan::purpose::run) return;
  views_ = views_of(memory_.blocks());
  if (device_ != nullptr) return;
  for_each_accumulator(plan_.loop, views_, std::bind_front(&contributions::redirect, &contributions_));
}

std::vector<placed_view> part_runner::views_of(std::span<const array_block> blocks) const {
  std::vector<placed_view> views;
  for (const footprint& used : plan_.loop.footprints) {
    if (!used.has_view()) continue;
    const array_block& block = blocks[used.array];
    placed_view& added = views.emplace_back(place_slice(used.slice, block.bounds));
    added.data = block.data;
    if (block.data == nullptr) added.offset = 0;
  }
  return views;
}

bool part_runner::hands_over_to(std::size_t peer) const {
  const loop_member& own = channel_.self();
  const loop_member& other = channel_.member(peer);
  return device_ != nullptr && other.kind == own.kind && other.process == own.process &&
         back_end_of(own.kind).copies_between_devices;
}

void part_runner::send(const parcel_plan& parcel) {
  std::size_t size = 0;
  for (const parcel_plan::item& item : parcel.items) size += memory_.bytes_of(item);
  const auto pack_into = [&](packed_place packed) {
    for (const parcel_plan::item& item : parcel.items) {
      memory_.pack(item.array, item.elements, packed);
      packed.data += memory_.bytes_of(item);
    }
  };
  // A large one would take room from the arrays.
  if (constexpr std::size_t longest_handed_over = std::size_t{64} << 20U;
      hands_over_to(parcel.peer) && size <= longest_handed_over) {
    std::shared_ptr<std::byte> block = device_->take_zeroed(size, 1, "the rim of a loop");
    const std::span bytes(block.get(), size);
    pack_into({bytes.data(), device_});
    return channel_.hand_over(parcel.peer, {bytes, device_, {}, std::move(block)});
  }
  memory_writer message;
  channel_.start_parcel(message, parcel.peer);
  pack_into({message.extend(size)});
  channel_.send(parcel.peer, message);
}

void part_runner::receive(const parcel_plan& parcel) {
  const received_parcel received = channel_.receive(parcel.peer);
  accelerator* const holder = received.on_device.device;
  bytes_view bytes = holder != nullptr ? received.on_device.bytes : received.bytes();
  bytes_received_ += bytes.size();
  for (const parcel_plan::item& item : parcel.items) {
    const std::size_t size = memory_.bytes_of(item);
    if (size > bytes.size()) throw_corrupt("a loop's parcel is too short");
    memory_.unpack(item.array, item.elements, {const_cast<std::byte*>(bytes.data()), holder});
    bytes = bytes.subspan(size);
  }
}

/// The layers of the part on both sides of the inside, along each axis in turn.
void part_runner::run_rim() {
  box rest = plan_.part;
  for (std::size_t axis = 0; axis < rest.rank(); ++axis) {
    box layer = rest;
    layer[axis].end = plan_.inside[axis].begin;
    run_kernel(layer);
    layer[axis] = {plan_.inside[axis].end, rest[axis].end};
    run_kernel(layer);
    rest[axis] = plan_.inside[axis];
  }
}

/// For what may fail without harm to anything but what the loop writes.
template <class Work>
void part_runner::attempt(Work work) {
  if (!channel_.may_run(command_->number)) return;
  std::exception_ptr error;
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  if (!error) return;
  strip_additions_.clear();  // They may hold some of this run's.
  channel_.fail(command_->number, error);
}

/// Calls `work(values)` once this process has the globals and the environment that the loop needs.
template <class Work>
void part_runner::with_values(Work work) {
  if (callable_.entry == nullptr) callable_ = resolve(function_->identity);
  bytes_view values = command_->values.view();
  const bool has_preconditions = command_->has(loop_command::has_preconditions);
  if (!has_preconditions && adopted_environment.load(std::memory_order_relaxed) == 0) return work(values);
  preconditions_check(member_.parts.messages, member_.place.target_id, values, has_preconditions, 0).run([&] {
    work(values);
  });
}

void part_runner::run_kernel(const box& indices) {
  if (indices.empty()) return;
  attempt([&] {
    find_reduced_values();
    const time_point start = is_timed_ ? now() : time_point();
    const bool is_checked = command_->has(loop_command::is_checked);
    if (is_checked) run_checked();
    if (device_ != nullptr) {
      invoke(incoming_loop::request::run_on_device, indices, views_.data());
      if (is_timed_ || !plan_.contributes.empty() || !plan_.collects.empty()) device_->wait_for_kernels();
    } else if (!is_checked && is_serial_ && !tree_) {
      run_strips();
    } else if (!is_checked) {
      invoke(incoming_loop::request::run, indices, views_.data());
    }
    if (is_timed_) kernel_time_ += now() - start;
    contributions_.check();
    if (tree_) invoke(incoming_loop::request::fold, indices, nullptr);
  });
}

/// A device's part is checked by the CPU, on a copy, before the device runs it.
void part_runner::run_checked() {
  const part_memory::cpu_blocks memory = memory_.on_cpu();
  std::vector<placed_view> views = device_ != nullptr ? views_of(memory.blocks) : views_;
  part_check check(plan_, memory.blocks, views);
  try {
    invoke(incoming_loop::request::run_checked, plan_.part, views.data(), &check);
  } catch (...) {
    if (const std::exception_ptr stray = check.stray_error()) std::rethrow_exception(stray);
    throw;
  }
  const std::vector<shared_touch> touches = check.shared_touches();
  if (!touches.empty())
    channel_.add_note(command_->number, loop_note::sort::touches, std::as_bytes(std::span(touches)));
}

void part_runner::run_strips() {
  if (strips_.empty()) strips_ = cut_into_strips(plan_, own_cores());
  if (strips_.size() == 1)
    return with_values([this](bytes_view values) { run_strip(strips_[0], views_.data(), values); });

  for (std::size_t each = strip_additions_.size(); each < strips_.size(); ++each) {
    strip_additions_.emplace_back(plan_, strips_[each], memory_.blocks(), views_of(memory_.blocks()));
  }
  with_values([this](bytes_view values) {
    run_parts(site_, {strips_.size(), plan_.part.size()}, strip_history_, [this, values](loop_part some) {
      for (std::size_t each = some.begin; each != some.end; ++each) {
        run_strip(strips_[each], strip_additions_[each].views.data(), values);
      }
    });
  });
  for (strip_additions& each : strip_additions_) each.pass_on(contributions_);
}

void part_runner::run_strip(const strip& own, placed_view* views, bytes_view values) {
  const auto run = [&](incoming_loop::request wanted, index_interval along) {
    box indices = own.indices;
    indices[0] = along;
    if (!indices.empty()) call_typed_code(wanted, indices, views, values);
  };
  run(incoming_loop::request::run, {own.indices[0].begin, own.inside[0].begin});
  run(incoming_loop::request::run_in_place, own.inside[0]);
  run(incoming_loop::request::run, {own.inside[0].end, own.indices[0].end});
}

void part_runner::find_reduced_values() {
  reduced_values_.clear();
  for (const received_command::input& input : command_->inputs) {
    const auto known = std::ranges::lower_bound(member_.results, input.number, {}, &received_command::input::number);
    if (input.number != 0 && (known == member_.results.end() || known->number != input.number)) {
      throw_corrupt("a loop asks for the result of no reduction");
    }
    reduced_values_.push_back((input.number != 0 ? known->value : input.value).view());
  }
}

void part_runner::invoke(incoming_loop::request wanted, const box& indices, placed_view* views, run_checker* checker) {
  with_values([&](bytes_view values) { call_typed_code(wanted, indices, views, values, checker); });
}

void part_runner::call_typed_code(incoming_loop::request wanted, const box& indices, placed_view* views,
                                  bytes_view values, run_checker* checker) {
  incoming_loop loop(wanted, values, site_);
  loop.indices = &indices;
  loop.is_serial = is_serial_ || checker != nullptr;
  loop.views = views;
  loop.reduced_values = reduced_values_.data();
  loop.checker = checker;
  loop.tree = tree_ ? &*tree_ : nullptr;
  callable_.entry->run(loop);
  if (loop.copier != nullptr) member_.place.copier = loop.copier;
}

void part_runner::exchange_contributions() {
  if (device_ != nullptr) device_->wait_for_queue();
  for (const parcel_plan& parcel : plan_.contributes) {
    memory_writer message;
    channel_.start_parcel(message, parcel.peer);
    contributions_.write(parcel, message);
    channel_.send(parcel.peer, message);
  }
  for (const parcel_plan& parcel : plan_.collects) {
    const received_parcel received = channel_.receive(parcel.peer);
    bytes_received_ += received.bytes().size();
    contributions_.apply(parcel, received.bytes());
  }
}

/// Every member ends with the result, so that the next loop needs nothing from the owner.
void part_runner::reduce() {
  partial_tree& tree = *tree_;  // NOLINT(bugprone-unchecked-optional-access)
  shares_.clear();
  shares_.emplace_back(plan_.part.empty() ? bytes_view() : tree.share());
  channel_.all_gather(shares_);
  if (channel_.has_failed(command_->number)) return;
  attempt([&] {
    tree.set_shares(shares_);
    const scope_exit forget_shares([&tree] { tree.set_shares({}); });
    invoke(incoming_loop::request::fold, plan_.part, nullptr);
    while (!member_.results.empty() && member_.results.front().number <= command_->retired) member_.results.pop_front();
    member_.results.push_back({command_->number, byte_buffer(tree.result())});
    if (channel_.address().member == 0) channel_.add_note(command_->number, loop_note::sort::result, tree.result());
  });
}

}  // namespace ferry::detail
