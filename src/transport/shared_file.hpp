#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace ferry::detail {

/// Part of a `shared_file`, mapped for reading and writing.
class mapping {
 public:
  mapping() = default;
  mapping(std::byte* data, std::size_t size) noexcept : data_(data), size_(size) {}
  mapping(mapping&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  mapping& operator=(mapping&& other) noexcept;
  ~mapping();

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Shared memory starts zeroed, which is the initial state of every structure kept in it.
  template <class T>
  [[nodiscard]] T* as() const noexcept {
    return reinterpret_cast<T*>(data_);
  }

 private:
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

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

  shared_file(const shared_file&) = delete;
  shared_file& operator=(const shared_file&) = delete;
  ~shared_file();

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] address where() const;

  /// Adds zeroed bytes, which take no memory until touched, and returns their offset. No offset is used twice.
  std::uint64_t extend(std::size_t size);

  [[nodiscard]] bool contains(std::uint64_t offset, std::size_t size) const noexcept;
  [[nodiscard]] mapping map(std::uint64_t offset, std::size_t size) const;

  /// Backs a mapped part with memory now, so that the node's free memory shows it.
  void commit(std::uint64_t offset, const mapping& part) const;

  /// Frees the memory of a part, in every process. It reads as zeros afterwards.
  void discard(std::uint64_t offset, std::size_t size) const noexcept;

 private:
  struct header;

  explicit shared_file(int descriptor) noexcept : descriptor_(descriptor) {}
  void grow_to(std::uint64_t size) const;

  int descriptor_;
  mapping header_;
};

}  // namespace ferry::detail
