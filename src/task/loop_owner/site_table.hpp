#pragma once

#include "task/loop_owner/loop_site.hpp"

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

namespace ferry::detail {

/// Recognises a loop that has run before.
class site_table {
 public:
  /// Null if it is new, or its index arrays have changed. `arrays` has the ID of each argument's array.
  std::shared_ptr<loop_site> find(const outgoing_loop& given, std::span<const std::uint64_t> arrays);

  /// For the loop that `find` has just been asked for.
  void add(const std::shared_ptr<loop_site>& site);

  /// Forgets those that use it.
  void drop(const loop_array& array);
  void clear() { sites_.clear(); }

 private:
  using key = std::vector<std::uint64_t>;

  struct key_hash {
    std::size_t operator()(const key& words) const noexcept;
  };

  void make_key(const outgoing_loop& given, std::span<const std::uint64_t> arrays);

  key key_;
  std::unordered_map<key, std::shared_ptr<loop_site>, key_hash> sites_;
  std::map<std::uint32_t, kernel_record> kernels_;  ///< By type.
  std::uint64_t uses_ = 0;
};

}  // namespace ferry::detail
