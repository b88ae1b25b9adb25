#pragma once

#include "input/molecule_file.hpp"
#include "run/console.hpp"
#include "run/destination.hpp"
#include "run/dispatcher.hpp"

namespace md {

/// What a command does with each record.
struct procedure {
  /// Sets `progress` from 0 to 1 as it goes, and throws `refusal` if the record cannot be run.
  std::function<work<outcome>(dispatcher& targets, const record& input, double& progress)> run;

  /// The texts for a record that was refused, and why.
  std::function<std::vector<std::string>(const record& input, const std::string& why)> texts_for_refusal;
};

class pipeline {
 public:
  /// Throws `std::runtime_error` if the input cannot be read.
  pipeline(const std::string& path, bool writes_to_standard_output);

  /// Runs as many records at once as keep the targets busy, and adds them to `output` in order. Returns whether all
  /// of them have run. Throws `std::runtime_error` if the output cannot be written.
  bool run(const std::vector<ferry::target>& targets, const procedure& command, destination& output);

 private:
  struct active_record {
    record input;
    double progress = 0;
    std::optional<work<outcome>> result{};
  };

  std::optional<record> read_next();
  void skip_finished(destination& output);
  void deliver(active_record& done, const procedure& command, destination& output);
  void report(const record& input, const outcome& result);

  std::string path_;
  console messages_;
  molecule_file file_;
  std::optional<std::size_t> total_;
  std::optional<record> next_;
  std::size_t finished_ = 0;
  std::size_t refused_ = 0;
  bool is_cut_short_ = false;
};

}  // namespace md
