// Writes down what the accesses show of each loop: its dependences, and the data that it uses.
#pragma once

#include "loop_stack.hpp"
#include "objects.hpp"

namespace advisor {

/// An access, or the part of one whose bytes have the same history.
struct traced_access {
  std::uint64_t address;
  std::uint64_t size;
  std::uint32_t site;
  access_traits traits;
  const memory_object* object;
};

class findings {
 public:
  explicit findings(record_file& file) : dependences_(file), uses_(file) {}

  dependence_record& add_dependence(running_loop& carrier, dependence_kind kind, stamp earlier,
                                    const traced_access& later);

  /// The record of what the loop does with the object.
  data_use_record& use_of(loop_state& loop, const traced_access& access) {
    data_use_record* const known = uses_.find(key_of(loop.id, object_key(access)));
    return known != nullptr ? *known : add_use(loop, access);
  }

  /// For bytes that this entry had not touched.
  static void add_first_touch(data_use_record& use, const running_loop& running, std::uint64_t burst,
                              const traced_access& access);

 private:
  static std::uint64_t pool_key(const traced_access& access) { return access.traits.pool; }
  static std::uint64_t object_key(const traced_access& access) {
    return access.object->key != 0 ? access.object->key : pool_key(access);
  }

  data_use_record& add_use(loop_state& loop, const traced_access& access);

  record_index<dependence_record, record_kind::dependence> dependences_;
  record_index<data_use_record, record_kind::data_use> uses_;
};

}  // namespace advisor
