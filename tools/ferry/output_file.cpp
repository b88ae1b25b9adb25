#include "output_file.hpp"

#include <ferry/error.hpp>

#include <fmt/core.h>

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace command {
namespace {

/// Returns 0, or the error's number.
int write_whole(const std::string& path, const std::string& content, bool is_synced) {
  std::FILE* const file = std::fopen(path.c_str(), "w");
  if (file == nullptr) return errno;
  const bool is_written = std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
                          std::fflush(file) == 0 && (!is_synced || fsync(fileno(file)) == 0);
  const int error_number = is_written ? 0 : errno;
  return std::fclose(file) != 0 && error_number == 0 ? errno : error_number;
}

}  // namespace

output_file::output_file(const std::string& path, std::string what)
    : path_(path), real_path_(path), what_(std::move(what)) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) real_path_ = std::filesystem::canonical(path);
  if (std::filesystem::is_directory(path, ignored)) fail(EISDIR);
  if (std::filesystem::exists(path, ignored) && access(path.c_str(), W_OK) != 0) fail(errno);
  const std::filesystem::path folder = std::filesystem::absolute(real_path_).parent_path();
  if (is_replaced() && access((folder / ".").c_str(), W_OK) != 0) fail(errno);
}

/// A pipe or a device is written where it is.
bool output_file::is_replaced() const {
  std::error_code ignored;
  return !std::filesystem::is_other(real_path_, ignored);
}

void output_file::write(const std::string& content) const {
  if (!is_replaced()) {
    if (const int error_number = write_whole(real_path_, content, false)) fail(error_number);
    return;
  }
  const std::string draft = fmt::format("{}.{}.part", real_path_, getpid());
  int error_number = write_whole(draft, content, true);
  struct stat old{};
  if (stat(real_path_.c_str(), &old) == 0) chmod(draft.c_str(), old.st_mode);
  if (error_number == 0 && std::rename(draft.c_str(), real_path_.c_str()) != 0) error_number = errno;
  if (error_number == 0) return;
  unlink(draft.c_str());
  fail(error_number);
}

void output_file::fail(int error_number) const {
  throw ferry::error(fmt::format("ferry: cannot write {} to {}: {}. Name another file", what_, path_,
                                 std::generic_category().message(error_number)));
}

}  // namespace command
