#pragma once

#include "base/system/mapping.hpp"
#include "transport/free_extents.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace ferry::detail {

/// The memory that the processes of one node share: one sparse, nameless file, which does not count against
/// `/dev/shm` and vanishes with the last of them. Thread-safe. Failures throw `ferry::error`.
class shared_file {
 public:
  /// Offsets and sizes are multiples of this, the largest page size in use.
  static constexpr std::size_t granule = std::size_t{64} << 10U;

  /// A committed part that is at least this large gets huge pages.
  static constexpr std::size_t huge_page = std::size_t{2} << 20U;

  /// How another process of the same user finds the file.
  struct address {
    std::int32_t process = 0;
    std::int32_t descriptor = 0;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
  };

  static std::unique_ptr<shared_file> create();
  static std::unique_ptr<shared_file> inherit(int descriptor);

  /// Null if the file is out of reach, as in another container.
  static std::unique_ptr<shared_file> open(const address& where);

  ~shared_file();

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] address where() const;

  /// Hands out zeroed bytes, which take no memory until touched, and returns their offset. That is a multiple of
  /// `huge_page` if they are at least as many. The file grows only if no released part holds them.
  std::uint64_t extend(std::size_t size);

  /// The same, but gives nothing where `ulimit -f` is in the way.
  std::optional<std::uint64_t> try_extend(std::size_t size);

  /// Discards a part that `extend` gave, and lets any process have it again.
  void release(std::uint64_t offset, std::size_t size);

  [[nodiscard]] bool contains(std::uint64_t offset, std::size_t size) const noexcept;
  [[nodiscard]] mapping map(std::uint64_t offset, std::size_t size) const;

  /// Backs a mapped part with memory now, so that the node's free memory shows it.
  void commit(std::uint64_t offset, const mapping& part) const;

  /// Backs the whole huge pages within some mapped bytes with such pages, if the system can. The content stays.
  static void ask_for_huge_pages(std::span<std::byte> mapped) noexcept;

  /// Frees the memory of a part, in every process. It reads as zeros afterwards.
  void discard(std::uint64_t offset, std::size_t size) const noexcept;

  /// Counts bytes that this process has handed to a user, for as long as it lives.
  void reserve(std::size_t size) noexcept;
  void unreserve(std::size_t size) noexcept;

  /// How much more memory this file and its neighbours would take if all that is reserved were touched.
  [[nodiscard]] std::size_t untouched_reservations() const;

  /// Names another file of the job on this machine. Call it before any other thread uses this one.
  void add_neighbour(const address& where) { neighbours_.push_back(where); }

 private:
  struct header;

  explicit shared_file(int descriptor) noexcept : descriptor_(descriptor) {}
  void grow_to(std::uint64_t size) const;
  void list_as_free(std::uint64_t begin, std::uint64_t end);
  void take_back_free_end();
  [[nodiscard]] std::size_t untouched_here() const noexcept;

  int descriptor_;
  mapping header_;
  std::vector<address> neighbours_;
  std::mutex mutex_;
  std::atomic<std::size_t> own_row_{SIZE_MAX};  ///< In the table of reservations.
  std::vector<file_extent> unlisted_;           ///< Free, and waiting for room in the shared table.
};

}  // namespace ferry::detail
