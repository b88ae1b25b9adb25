#pragma once

#include "records.hpp"

#include <cstring>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace advisor {

/// The file that the tracer left for one process.
class process_records {
 public:
  /// A record that starts with a `Head`.
  template <class Head>
  struct record {
    Head head;
    std::string_view rest;

    [[nodiscard]] std::string_view text() const { return rest.substr(0, rest.find('\0')); }
  };

  /// One that is cut short gives the records before the cut.
  explicit process_records(const std::filesystem::path& path);
  process_records(const process_records&) = delete;
  process_records& operator=(const process_records&) = delete;

  [[nodiscard]] const file_header& header() const { return header_; }

  /// The contents of the records of a kind, in the order of their making.
  [[nodiscard]] std::vector<std::string_view> contents(record_kind kind) const;

  template <class Head>
  [[nodiscard]] std::vector<record<Head>> all(record_kind kind) const {
    std::vector<record<Head>> found;
    for (const std::string_view content : contents(kind)) {
      if (content.size() < sizeof(Head)) continue;
      Head& head = found.emplace_back(Head{}, content.substr(sizeof(Head))).head;
      content.copy(reinterpret_cast<char*>(&head), sizeof(Head));
    }
    return found;
  }

 private:
  file_header header_{};
  std::vector<char> bytes_;
};

template <class Element>
std::vector<Element> as_array_of(std::string_view bytes) {
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  bytes.copy(reinterpret_cast<char*>(elements.data()), elements.size() * sizeof(Element));
  return elements;
}

}  // namespace advisor
