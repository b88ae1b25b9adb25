// Small changes in several places of a file, made all together or not at all.
#pragma once

#include "io/file/posix_file.hpp"

#include <filesystem>

namespace ferry::detail {

struct patch {
  std::uint64_t offset = 0;
  std::vector<std::byte> before;
  std::vector<std::byte> after;
};

/// Whether the file holds what the patches replace.
bool can_apply(const posix_file& file, std::span<const patch> patches);

/// One after the other.
void apply_patches(const posix_file& file, std::span<const patch> patches);

/// In one step, which no signal can interrupt. Returns false, with nothing changed, if they are too many or the file
/// system cannot do it. They are in ascending order, and within the file.
bool apply_at_once(const posix_file& file, std::span<const patch> patches);

/// Returns when the patches are on the disk, for the case that a power cut lets only some of them reach their file.
void write_journal(const std::filesystem::path& journal, std::span<const patch> patches);

/// A journal's patches if the file holds them in part. None if there is no journal, or the file was changed otherwise.
std::vector<patch> unfinished_patches(const std::filesystem::path& journal, const std::filesystem::path& path);

}  // namespace ferry::detail
