#pragma once

#include "process_records.hpp"
#include "program.hpp"

#include <tuple>

namespace advisor {

/// Adds up what the processes recorded. A loop is one however often it was inlined, and in however many modules.
class record_merger {
 public:
  explicit record_merger(program& whole) : whole_(whole) {}

  /// Of either run.
  void add(const process_records& process);

 private:
  class module_description;
  class process_view;

  loop_id add_loop(const module_description& module, std::size_t index);

  program& whole_;
  std::map<std::tuple<std::string, std::string, position, unsigned>, loop_id> known_;
  std::size_t processes_ = 0;
};

}  // namespace advisor
