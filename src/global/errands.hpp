// Work of ferry's own that takes long, and runs on threads of its own, so that no call of the program holds it up.
#pragma once

#include "base/work_queue.hpp"
#include "global/question.hpp"

#include <ferry/detail/global/view.hpp>

#include <functional>
#include <list>
#include <thread>

namespace ferry::detail {

/// What one process can have another do. The arguments are given beside each.
enum class errand : std::uint8_t {
  check_room,  ///< A number of bytes that its machine must have free.
  fill_part,   ///< The views from and to.
  check_file,  ///< A `file_job` and a view, as have the rest.
  write_share,
  read_share,
};

/// Defined by the layer of files.
void run_file_errand(errand what, int sender, reader& in);

/// Errands that run side by side. Without the runtime's lock.
class errand_group {
 public:
  template <class... Arguments>
  void send(target runner, errand what, const Arguments&... arguments) {
    memory_writer message;
    message.extend(encoded_size<run_errand_message>);
    write_value(message, what);
    (write_argument(message, arguments), ...);
    send_message(runner, message);
  }

  /// Waits for all, so that none is at work afterwards, then throws the first error.
  void await();

 private:
  static void write_argument(writer& out, const global_view& view) { write_view(out, view); }
  static void write_argument(writer& out, const auto& value) { write_value(out, value); }

  void send_message(target runner, writer& message);

  std::vector<question> questions_;
  std::exception_ptr failure_;
};

/// The threads of a process that run errands, and the copies and saves that it does not wait for.
/// Needs the runtime's lock, except where noted.
class background {
 public:
  /// Work in one lane is done in order.
  enum class lane : std::uint8_t { copies, files };

  explicit background(runtime_context& runtime) : runtime_(runtime) {}

  /// Each gets a thread, since those of different senders may wait for each other's runners.
  void on_errand(int source, std::uint32_t request, reader& in);

  /// Keeps the arrays from being freed until `work` is done. It joins its lane once this thread's calls and copies that
  /// conflict with `uses` have ended.
  completion* start(lane where, std::initializer_list<const global_view*> arrays, std::function<void()> work,
                    std::vector<buffer_use> uses = {});

  [[nodiscard]] bool idle() const noexcept { return active_ == 0; }

  /// Without the lock.
  void stop();

 private:
  struct errand_thread {
    std::thread thread;
    bool is_done = false;
  };

  runtime_context& runtime_;
  std::list<errand_thread> errand_threads_;
  std::array<work_queue, 2> lanes_{work_queue("ferry-array-op"), work_queue("ferry-file-op")};
  std::size_t active_ = 0;
};

}  // namespace ferry::detail
