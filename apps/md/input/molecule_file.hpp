#pragma once

#include "input/formats.hpp"

namespace md {

/// The records of a file in any format that ferry-md reads, in flat memory. Throws `std::runtime_error`, with the cause
/// and the remedy, if the file or the rest of it cannot be read.
class molecule_file {
 public:
  molecule_file(const std::string& path, const note_handler& note);

  /// Numbered, and with a name of one line.
  std::optional<record> next();

 private:
  line_reader lines_;
  std::unique_ptr<record_source> source_;
  std::size_t count_ = 0;
};

}  // namespace md
