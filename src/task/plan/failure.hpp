#pragma once

#include "base/text.hpp"

#include <ferry/target.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>

namespace ferry::detail {

struct failure;
using shared_failure = std::shared_ptr<failure>;

/// Why steps fail. All that fail because of it share it.
struct failure {
  std::exception_ptr error;
  shared_failure cause{};  ///< Set if this only says what a lost target has taken with it.

  std::string thrown_by{};  ///< The name of the task, if one threw it.

  // The graph keeps these for a failure with no cause. They are serials of steps.
  std::uint64_t first_failed = 0;
  std::uint64_t last_failed = 0;
  std::uint64_t collected_up_to = 0;
};

inline shared_failure make_failure(std::exception_ptr error) {
  return std::make_shared<failure>(failure{std::move(error)});
}

inline shared_failure root_of(const shared_failure& why) noexcept { return why->cause ? why->cause : why; }

/// If `why` is the loss of a target, one that also says what is lost with it. Otherwise `why` itself.
inline shared_failure naming_what_is_lost(const shared_failure& why, const std::string& what) {
  try {
    std::rethrow_exception(root_of(why)->error);
  } catch (const target_lost& loss) {
    const target_lost named(loss.target(), concat(loss.what(), ". Lost with it: ", what));
    return std::make_shared<failure>(failure{std::make_exception_ptr(named), root_of(why)});
  } catch (...) {
    return why;
  }
}

}  // namespace ferry::detail
