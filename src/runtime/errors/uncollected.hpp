// Errors that the program never saw. Each is printed, and turns an exit status of 0 into a failure.
// Any thread may call these, with or without the runtime's lock or a runtime.
#pragma once

#include "runtime/errors/exceptions.hpp"

#include <ferry/detail/runtime/completion.hpp>

#include <map>
#include <string>
#include <string_view>

namespace ferry::detail {

/// Prints one line, and makes the job fail.
void report_uncollected(std::string_view text);

/// The same for an error from `origin`, such as "a put", which may be empty. A cancellation is no error. One with a
/// mark is held until the job ends, since the program may yet meet it elsewhere.
void report_uncollected(std::string_view origin, const std::exception_ptr& error);

/// Holds a line until the job ends, and reports it then unless that occurrence or a later one has been collected.
void hold_uncollected(error_mark mark, std::string text);

void note_collected(error_mark mark);

/// In this process.
bool is_collected(error_mark mark);

/// What the death of a process can cost.
enum class loss_extent : std::uint8_t {
  process = 1,  ///< Whoever goes on without it has made that good.
  work = 2,     ///< Only catching the `target_lost` collects that.
};

constexpr error_mark mark_of_loss(int rank, loss_extent extent) noexcept {
  return {static_cast<std::uint64_t>(rank) + 1, static_cast<std::uint64_t>(extent)};
}

/// A mark with a new cause, which no other process of the job makes.
error_mark new_mark(int own_rank);

/// What a process hands to the host as the job ends.
struct error_summary {
  struct history {
    std::uint64_t last_dropped = 0;
    std::uint64_t last_collected = 0;
    std::string text;
  };

  bool has_failed = false;
  std::map<std::uint64_t, history> by_cause;
};

/// Since the summary was last taken.
bool has_dropped_errors() noexcept;

/// The process then remembers only what it has collected.
error_summary take_error_summary();
void merge_error_summary(const error_summary& other);

/// Reports what is held and has not been collected.
void report_held_errors();

/// For a new runtime, whose causes have the same numbers as those of the last.
void forget_error_causes();

}  // namespace ferry::detail
