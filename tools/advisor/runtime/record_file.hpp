#pragma once

#include "records.hpp"

#include <span>
#include <string>
#include <string_view>

namespace advisor {

/// Records that stay where they are, and reach the file however the process ends. For one thread at a time.
class record_file {
 public:
  /// Makes a new file in that folder. Throws `std::system_error`.
  explicit record_file(const std::string& folder);

  file_header& header() { return *static_cast<file_header*>(mapping_); }

  /// Zeroed. Safe in a signal handler. Once the disk is full it is memory that nobody reads, and the header says so.
  void* append(record_kind kind, std::size_t size);

  template <class Record>
  Record* append(record_kind kind, std::size_t count = 1) {
    return static_cast<Record*>(append(kind, count * sizeof(Record)));
  }

  template <class Record>
  void append_with_text(record_kind kind, const Record& record, std::string_view text) {
    auto* const stored = static_cast<Record*>(append(kind, sizeof(Record) + text.size() + 1));
    *stored = record;
    text.copy(reinterpret_cast<char*>(stored + 1), text.size());
  }

  /// For a forked child: its records stay usable, but no longer reach the file.
  void disown();

 private:
  [[nodiscard]] bool grow_to(std::size_t size);

  std::string path_;
  void* mapping_ = nullptr;
  std::size_t used_ = sizeof(file_header);
  std::size_t file_size_ = 0;
  bool is_disowned_ = false;
};

}  // namespace advisor
