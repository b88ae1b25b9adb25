#include "process_records.hpp"

#include <algorithm>
#include <fstream>

namespace advisor {

process_records::process_records(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(&header_), sizeof header_) || header_.size < sizeof header_) return;
  bytes_.resize(std::min<std::uint64_t>(header_.size, std::filesystem::file_size(path)) - sizeof header_);
  file.read(bytes_.data(), std::ssize(bytes_));
}

std::vector<std::string_view> process_records::contents(record_kind kind) const {
  std::vector<std::string_view> found;
  std::string_view rest(bytes_.data(), bytes_.size());
  while (rest.size() >= sizeof(record_header)) {
    record_header next{};
    std::memcpy(&next, rest.data(), sizeof next);
    rest.remove_prefix(sizeof next);
    if (next.size > rest.size()) break;
    if (next.kind == kind) found.push_back(rest.substr(0, next.size));
    rest.remove_prefix(next.size);
  }
  return found;
}

}  // namespace advisor
