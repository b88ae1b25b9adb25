#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace ferry::detail {

/// Bob Jenkins's lookup3 hash with a seed of 0, which is the checksum of HDF5's structures.
inline std::uint32_t lookup3(std::span<const std::byte> bytes) noexcept {
  constexpr std::size_t block = 12;
  std::array<std::uint32_t, 3> state{};
  state.fill(0xDEADBEEFU + static_cast<std::uint32_t>(bytes.size()));
  if (bytes.empty()) return state[2];
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    state[at % block / 4] += std::to_integer<std::uint32_t>(bytes[at]) << (at % 4 * 8);
    if (at % block != block - 1 || at + 1 == bytes.size()) continue;
    for (std::size_t step = 0; const int turn : {4, 6, 8, 16, 19, 4}) {
      std::uint32_t& previous = state[(step + 2) % 3];
      state[step % 3] = (state[step % 3] - previous) ^ std::rotl(previous, turn);
      ++step;
      previous += state[step % 3];
    }
  }
  for (std::size_t step = 2; const int turn : {14, 11, 25, 16, 4, 14, 24}) {
    const std::uint32_t previous = state[(step + 2) % 3];
    state[step % 3] = (state[step % 3] ^ previous) - std::rotl(previous, turn);
    ++step;
  }
  return state[2];
}

}  // namespace ferry::detail
