#pragma once

#include <stdexcept>
#include <string>

namespace ferry {

/// Misuse of ferry, or a request that it cannot meet. `what()` gives the cause and the remedy.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Stands in for an exception of a non-standard type that was thrown in another call.
/// `what()` is the type's name, then the original `what()` if there was one.
class remote_error : public error {
 public:
  remote_error(const std::string& type_name, const std::string& original_what);

  /// The name of the type that was thrown.
  [[nodiscard]] std::string type_name() const;

 private:
  std::size_t type_name_size_;
};

}  // namespace ferry
