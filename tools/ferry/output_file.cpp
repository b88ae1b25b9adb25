#include "output_file.hpp"

#include "base/file_replacement.hpp"

#include <ferry/error.hpp>

#include <fmt/core.h>

#include <system_error>
#include <utility>

namespace command {

output_file::output_file(std::string path, std::string what) : path_(std::move(path)), what_(std::move(what)) {
  if (const int failure = ferry::detail::check_can_replace(path_)) fail(failure);
}

void output_file::write(const std::string& content) const {
  const auto put = [&content](std::FILE* file) { std::fwrite(content.data(), 1, content.size(), file); };
  if (const int failure = ferry::detail::replace_file(path_, put)) fail(failure);
}

void output_file::fail(int error_number) const {
  throw ferry::error(fmt::format("ferry: cannot write {} to {}: {}. Name another file", what_, path_,
                                 std::generic_category().message(error_number)));
}

}  // namespace command
