#include "task/plan/failure.hpp"

#include "base/text.hpp"

#include <ferry/target.hpp>

namespace ferry::detail {

shared_failure naming_what_is_lost(const shared_failure& why, const std::string& what) {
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
