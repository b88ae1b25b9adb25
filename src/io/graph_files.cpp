// Saves and loads of a graph's arrays. Each target gets a slab of the file, and a task for each box of that. The graph
// brings those their elements, or their poison, so no node needs more than its own slabs.
#include <ferry/detail/io/array_files.hpp>

#include "base/scope_exit.hpp"
#include "io/box_grid.hpp"
#include "io/box_tasks.hpp"
#include "io/file_jobs.hpp"
#include "io/shares.hpp"
#include "task/graph_access.hpp"

#include <ferry/graph.hpp>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <limits>
#include <memory>
#include <set>

namespace ferry::detail {
namespace {

/// The targets of a graph that read and write its files.
struct file_workers {
  std::vector<target> targets;
  std::size_t most_box_bytes = std::numeric_limits<std::size_t>::max();  ///< A device must hold a few boxes.
};

/// A node's live CPU targets, or else its devices.
file_workers choose_file_workers(const machine& described, const process_table& peers) {
  std::vector<worker_description> live;
  std::set<int> nodes_with_cpus;
  const runtime_guard lock(runtime_lock);
  for (const worker_description& each : described.workers) {
    if (peers.loss(peers.target_with_id(each.target_id))) continue;
    live.push_back(each);
    if (!described.space(each.space).is_device()) nodes_with_cpus.insert(each.space);
  }
  if (live.empty()) peers.check_alive(peers.target_with_id(described.workers.front().target_id));

  file_workers chosen;
  for (const worker_description& each : live) {
    const memory_space& space = described.space(each.space);
    if (space.is_device() && nodes_with_cpus.contains(space.node)) continue;
    chosen.targets.push_back(peers.target_with_id(each.target_id));
    if (space.is_device()) chosen.most_box_bytes = std::min(chosen.most_box_bytes, space.capacity / 4);
  }
  return chosen;
}

/// A box of a file, in the file's order of dimensions, and the target that moves it.
struct assigned_box {
  box elements;
  target worker;
};

/// The first box of each slab, then the second of each, and so on.
std::vector<assigned_box> assign_boxes(const box& whole, element_storage storage, std::size_t element_size,
                                       const file_workers& workers) {
  if (box::of_extents(storage.chunk).size() * element_size > workers.most_box_bytes) storage.chunk = no_chunks;
  std::vector<box_grid> slabs;
  std::size_t rounds = 0;
  for (const box& slab : cut_into_slabs(whole, storage, element_size, workers.targets.size())) {
    const std::size_t box_bytes = std::min(box_bytes_for(slab.size() * element_size), workers.most_box_bytes);
    rounds = std::max(rounds, slabs.emplace_back(slab, storage.chunk, box_bytes / element_size).size());
  }
  std::vector<assigned_box> boxes;
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t slab = 0; slab < slabs.size(); ++slab) {
      if (round < slabs[slab].size()) boxes.push_back({slabs[slab][round], workers.targets[slab]});
    }
  }
  return boxes;
}

/// Tasks that are all over when this is, so that none touches the file later. The errors of those that nobody has asked
/// for are collected too: the graph would report them again.
class task_queue {
 public:
  task_queue() = default;
  task_queue(const task_queue&) = delete;
  task_queue& operator=(const task_queue&) = delete;

  ~task_queue() {
    while (!tasks_.empty()) {
      try {
        take_first();
      } catch (...) {  // NOLINT(bugprone-empty-catch): an earlier error is on its way.
      }
    }
  }

  [[nodiscard]] std::size_t size() const noexcept { return tasks_.size(); }

  void add(completion* task) {
    const auto result = [](completion& done) { return byte_buffer(result_of_task(done)); };
    tasks_.push_back(future_access::make<byte_buffer>(task, result));
  }

  byte_buffer take_first() {
    future<byte_buffer> first = std::move(tasks_.front());
    tasks_.pop_front();
    return first.get();
  }

 private:
  std::deque<future<byte_buffer>> tasks_;
};

/// An array or a slice, as a file of its shape sees it. The array's handle must outlive the calls.
class array_in_file {
 public:
  array_in_file(const io_service& io, const array_part& part)
      : peers_(io.global.messages.peers), graph_(graph_of(part)), array_(part.array), where_(part.where()) {}

  [[nodiscard]] graph_holder* graph() noexcept { return &graph_; }

  /// In the file's order of dimensions.
  [[nodiscard]] std::vector<std::size_t> extents(const element_storage& storage = {}) const {
    std::vector<std::size_t> each;
    for (const index_interval& axis : where_.axes()) each.push_back(axis.size());
    if (storage.is_fortran) std::ranges::reverse(each);
    return each;
  }

  [[nodiscard]] std::vector<assigned_box> boxes(const element_storage& storage, std::size_t element_size) {
    const file_workers workers = choose_file_workers(machine_of(&graph_), peers_);
    return assign_boxes(box::of_extents(extents(storage)), storage, element_size, workers);
  }

  /// `Task` is one of box_tasks.hpp.
  template <class Task>
  completion* submit(const file_job& job, const assigned_box& assigned) {
    const box in_array = place_of(assigned.elements, job.storage);
    task_slice slice{{array_, in_array.axes()}, Task::mode, false};
    outgoing_task task(&slice);
    task.slice_count = 1;
    static_cast<void>(&box_task_handler<Task>::registration);
    task.functions.fill({{&box_task_handler<Task>::entry}});
    const std::span<const index_interval> axes = assigned.elements.axes();
    write_value(task.message, file_box{job, extents(job.storage), {axes.begin(), axes.end()}});
    return submit_task(&graph_, {.target = assigned.worker, .name = job.task}, task);
  }

  /// Returns when all boxes are moved, with the processes that did it.
  template <class Task>
  std::set<int> move_all(const file_job& job) {
    std::set<int> processes;
    task_queue tasks;
    for (const assigned_box& each : boxes(job.storage, job.type.size)) {
      processes.insert(peers_.rank_of(each.worker));
      tasks.add(submit<Task>(job, each));
      if (job.sharing == page_sharing::in_turn) tasks.take_first();
    }
    while (tasks.size() != 0) tasks.take_first();
    return processes;
  }

 private:
  [[nodiscard]] box place_of(const box& in_file, const element_storage& storage) const noexcept {
    box in_array = where_;
    for (std::size_t along = 0; along < where_.rank(); ++along) {
      const index_interval& own = in_file[storage.is_fortran ? where_.rank() - 1 - along : along];
      in_array[along] = {where_[along].begin + own.begin, where_[along].begin + own.end};
    }
    return in_array;
  }

  const process_table& peers_;
  graph_holder graph_;
  const shared_state* array_;
  box where_;
};

class saved_graph_array final : public saved_array {
 public:
  saved_graph_array(const io_service& io, const array_file& file, const array_part& part)
      : messages_(io.global.messages), array_(io, part), job_(job_to_save(file)) {}

  [[nodiscard]] const file_job& job() const noexcept { return job_; }
  [[nodiscard]] graph_holder* graph() noexcept { return array_.graph(); }

  /// Returns when the save has no more use for the array and its graph.
  void await_release() { released_.wait(); }

  void release() noexcept {
    if (!released_.is_done()) released_.complete();
  }

  [[nodiscard]] std::vector<std::size_t> extents() const override { return array_.extents(); }

  void write_shares(const file_job& job) override {
    const std::set<int> writers = array_.move_all<write_box>(job);
    release();
    remote_op_group syncs(messages_);
    for (const int process : writers) {
      syncs.send(messages_.peers.target_of(process), file_op{file_op::action::sync_file, job});
    }
    syncs.await();
  }

  void write_through_hdf5(hdf5_save& save) override {
    constexpr std::size_t most_on_their_way = 2;
    const std::vector<assigned_box> boxes = array_.boxes(save.storage(), job_.type.size);
    task_queue tasks;
    auto next = boxes.begin();
    for (const assigned_box& each : boxes) {
      while (next != boxes.end() && tasks.size() < most_on_their_way) {
        tasks.add(array_.submit<return_box>(job_, *next++));
      }
      const byte_buffer elements = tasks.take_first();
      if (elements.size() != each.elements.size() * job_.type.size) throw_corrupt("a box has the wrong size");
      save.write(each.elements, elements.data());
    }
    release();
  }

 private:
  messenger& messages_;
  array_in_file array_;
  file_job job_;
  completion released_;
};

/// For errors and traces.
std::string name_of_loaded(const array_file& file) {
  return file.dataset.value_or(std::filesystem::path(file.path).stem().string());
}

}  // namespace

// Both wait for the graph's tasks before they take their turn, since those may save or load files themselves.

completion* start_save(const array_file& file, const array_part& part) {
  const io_service& io = service_of<io_service>();
  const auto array = std::make_shared<saved_graph_array>(io, file, part);
  await_tasks(array->graph());
  completion* const saved = start_in_turn(io, array->job(), [array] {
    const scope_exit even_if_it_fails([&array] { array->release(); });
    carry_out_save(array->job(), *array);
  });
  array->await_release();
  return saved;
}

shared_handle load_array(const array_file& file, graph_holder* graph, std::span<std::size_t> extents) {
  await_tasks(graph);
  const io_service& io = service_of<io_service>();
  const file_job job = job_to_load(file);
  shared_handle loaded;
  const auto load = [&] {
    const opened_array opened = open_to_load(job, extents.size());
    std::ranges::copy(opened.extents, extents.begin());
    loaded = make_array(graph, name_of_loaded(file), extents, file.type.size, false);
    const box whole = box::of_extents(extents);
    array_in_file(io, {loaded.get(), whole.axes()}).move_all<read_box>(opened.job);
  };
  future_access::make<void>(start_in_turn(io, job, load), take_reply<void>).get();
  return loaded;
}

}  // namespace ferry::detail
