#include "message/globals/fingerprint.hpp"

#include "base/bits.hpp"
#include "base/system/own_memory.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

namespace ferry::detail {
namespace {

using memory_word [[gnu::may_alias, gnu::aligned(1)]] = std::uint64_t;
constexpr std::size_t hashed_word_size = sizeof(std::uint64_t);

/// Of the first bytes of each block, in which it looks for pointers.
constexpr std::size_t structured_bytes = 1024;

/// Each word counts by itself and by its offset, and zeros count for nothing. So any part can be hashed, or skipped.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] std::uint64_t hash_memory(std::uintptr_t address,
                                                                                std::size_t size,
                                                                                std::size_t offset) noexcept {
  const auto* const bytes = reinterpret_cast<const unsigned char*>(address);  // NOLINT(performance-no-int-to-ptr)
  std::uint64_t sum = 0;
  std::size_t done = 0;
  for (; done + hashed_word_size <= size; done += hashed_word_size) {
    const std::uint64_t word = *reinterpret_cast<const memory_word*>(bytes + done);
    if (word != 0) sum += mix(offset + done, word);
  }
  std::uint64_t rest = 0;
  for (std::size_t i = size; i != done; --i) rest = rest << 8U | bytes[i - 1];
  return rest != 0 ? sum + mix(offset + done, rest) : sum;
}

/// The same for memory that starts as zeros. It does not touch the pages that the process has never touched.
std::uint64_t hash_touched_pages(std::uintptr_t address, std::size_t size, std::size_t offset) {
  constexpr std::size_t least_size = std::size_t{256} << 10U;
  const int pagemap =
      size >= least_size && address % hashed_word_size == 0 ? open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC) : -1;
  if (pagemap < 0) return hash_memory(address, size, offset);
  const std::size_t page = getauxval(AT_PAGESZ);
  std::size_t done = round_up(address, page) - address;  // The first page may be shared with data from the file.
  std::uint64_t sum = hash_memory(address, done, offset);
  std::vector<std::uint64_t> entries(4096);
  while (done < size) {
    const auto place = static_cast<off_t>((address + done) / page * hashed_word_size);
    const ssize_t got = pread(pagemap, entries.data(), entries.size() * hashed_word_size, place);
    const auto count = static_cast<std::size_t>(std::max<ssize_t>(got, 0)) / hashed_word_size;
    for (std::size_t i = 0; i < entries.size() && done < size; ++i, done += page) {
      const bool is_present_or_swapped = i >= count || entries[i] >> 62U != 0;
      if (is_present_or_swapped) sum += hash_memory(address + done, std::min(page, size - done), offset + done);
    }
  }
  close(pagemap);
  return sum;
}

/// One reading of a variable. It knows vectors and strings by how libstdc++ lays them out.
class value_scan {
 public:
  explicit value_scan(const program_symbol& variable) {
    const std::size_t head = std::min(variable.size, structured_bytes);
    const std::uintptr_t tail = variable.address + head;
    const std::uint64_t rest = variable.starts_as_zeros ? hash_touched_pages(tail, variable.size - head, head)
                                                        : hash_memory(tail, variable.size - head, head);
    cost = variable.size;
    found.exact = hash_memory(variable.address, head, 0) + rest;
    found.portable = hash_structure(variable.address, head, variable.address) + rest;
  }

  fingerprint found;
  std::size_t cost = 0;
  bool has_elements = false;

 private:
  /// A run of words with a known meaning.
  struct part {
    std::size_t words = 0;
    std::uint64_t hash = 0;
  };

  /// `copy` is where the bytes can be read, and `address` where they belong.
  std::uint64_t hash_structure(std::uintptr_t copy, std::size_t size, std::uintptr_t address) {
    std::uint64_t sum = 0;
    std::size_t done = 0;
    while (done + hashed_word_size <= size) {
      std::array<std::uint64_t, 4> words{};
      const std::size_t count = std::min(words.size(), (size - done) / hashed_word_size);
      for (std::size_t i = 0; i < count; ++i) words[i] = peek_word(copy + done + i * hashed_word_size);
      const part next = recognise(std::span(words).first(count), address + done);
      if (next.hash != 0) sum += mix(done, next.hash);
      done += next.words * hashed_word_size;
    }
    return sum + hash_memory(copy + done, size - done, done);
  }

  static bool may_be_pointer(std::uint64_t word) noexcept { return word >> 16U != 0 && word >> 48U == 0; }

  part recognise(std::span<const std::uint64_t> words, std::uintptr_t address) {
    constexpr std::size_t short_string = 15;
    constexpr std::uint64_t largest_block = std::uint64_t{1} << 36U;
    const std::uint64_t first = words[0];
    if (!may_be_pointer(first)) return {1, first};
    if (words.size() == 4 && first == address + 2 * hashed_word_size && words[1] <= short_string) {
      return {4, mix(words[1], hash_memory(reinterpret_cast<std::uintptr_t>(&words[2]), words[1], 0))};
    }
    if (words.size() >= 3 && first % hashed_word_size == 0) {
      const bool is_vector = first <= words[1] && words[1] <= words[2] && words[2] - first - 1 < largest_block;
      const bool is_string = words.size() == 4 && words[1] <= words[2] && words[2] > short_string && words[2] < first &&
                             words[2] < largest_block && ends_text(first, words[1]);
      const std::size_t size = is_vector ? words[1] - first : words[1];
      std::uint64_t elements = 0;
      if ((is_vector || is_string) && hash_elements(first, size, elements)) {
        if (is_vector) return {3, size != 0 ? mix(size, elements) : 0};
        return {4, mix(size, elements)};
      }
    }
    return {1, hash_pointer(first)};
  }

  bool ends_text(std::uintptr_t text, std::size_t size) {
    std::array<char, 2> last{};
    return size != 0 && probe(text + size - 1, last.data(), last.size()) && last[0] != '\0' && last[1] == '\0';
  }

  std::uint64_t hash_pointer(std::uint64_t word) {
    char byte = 0;
    if (!probe(word, &byte, 1)) {
      found.has_pointers |= !can_probe();
      return word;
    }
    found.has_pointers = true;
    // A low address may be a number. One in a binary counts by its offset, and all on the heap count alike.
    if (word >> 32U == 0) return word;
    Dl_info holder{};
    if (dladdr(reinterpret_cast<void*>(word), &holder) == 0) return 1;  // NOLINT(performance-no-int-to-ptr)
    return word - reinterpret_cast<std::uintptr_t>(holder.dli_fbase);
  }

  bool hash_elements(std::uintptr_t address, std::size_t size, std::uint64_t& portable) {
    constexpr std::size_t chunk = std::size_t{256} << 10U;
    std::vector<std::uint64_t> room(std::min(size, chunk) / hashed_word_size + 1);
    const auto copy = reinterpret_cast<std::uintptr_t>(room.data());
    if (!probe(address, room.data(), std::clamp<std::size_t>(size, 1, chunk))) return false;
    found.has_pointers = has_elements = true;
    const std::size_t head = std::min(size, structured_bytes);
    const std::uint64_t exact_head = hash_memory(copy, head, 0);
    portable = hash_structure(copy, head, address);
    std::uint64_t rest = hash_memory(copy + head, std::min(size, chunk) - head, head);
    for (std::size_t done = chunk; done < size; done += chunk) {
      const std::size_t next = std::min(chunk, size - done);
      if (!memory_->read(address + done, room.data(), next)) break;
      rest += hash_memory(copy, next, done);
    }
    cost += size;
    portable += rest;
    found.exact = mix(found.exact, exact_head + rest);
    return true;
  }

  bool can_probe() {
    if (!memory_) memory_.emplace();
    return memory_->is_open() && probes_left_ != 0;
  }

  bool probe(std::uintptr_t address, void* to, std::size_t size) {
    constexpr std::size_t cost_of_a_system_call = 2048;
    if (!can_probe()) return false;
    --probes_left_;
    cost += cost_of_a_system_call;
    return memory_->read(address, to, size);
  }

  std::optional<own_memory> memory_;
  int probes_left_ = 64;
};

}  // namespace

[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] std::uintptr_t peek_word(std::uintptr_t address) noexcept {
  return *reinterpret_cast<const memory_word*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::uint64_t variable_reader::hash_ends() const noexcept {
  if (variable_.size <= structured_bytes) return hash_memory(variable_.address, variable_.size, 0);
  constexpr std::size_t end = 128;
  return hash_memory(variable_.address, end, 0) + hash_memory(variable_.address + variable_.size - end, end, end);
}

fingerprint variable_reader::read() {
  ends_ = hash_ends();
  const value_scan scan(variable_);
  has_elements_ = scan.has_elements;
  cost_ = scan.cost;
  bytes_read_ += cost_;
  return last_ = scan.found;
}

fingerprint variable_reader::read_within_budget() {
  constexpr std::size_t always_read = std::size_t{8} << 10U;
  constexpr std::size_t most_debt = std::size_t{64} << 20U;
  constexpr std::size_t paid_by_a_call = 256;
  constexpr duration pays_for_a_byte = std::chrono::nanoseconds(20);

  const std::uint64_t ends = hash_ends();
  if (variable_.size <= structured_bytes && !has_elements_ && ends == ends_) return last_;
  if (cost_ <= always_read) return read();

  const time_point present = now();
  const auto paid = paid_by_a_call + static_cast<std::size_t>((present - last_asked_) / pays_for_a_byte);
  last_asked_ = present;
  debt_ -= std::min(debt_, paid);
  if (debt_ <= std::max(most_debt, cost_)) {
    debt_ += cost_;
    return read();
  }
  if (ends == ends_) return last_;
  return {mix(last_.exact, ends), mix(last_.portable, ends), true};
}

}  // namespace ferry::detail
