// Has a target send damaged messages, by reaching under the API.
#include "call/service.hpp"
#include "gpu/messages.hpp"
#include "support/scenario.hpp"

#include <random>

namespace {

using namespace ferry::detail;

void accept(const std::vector<std::string>& /*words*/, std::span<const double> /*numbers*/) {}

/// A plausible header, then bytes that are mostly zero, so that the reader gets some way.
void send_damaged_messages(unsigned seed) {
  ferry::call(ferry::host(), accept, std::vector<std::string>(), std::vector<double>());
  std::mt19937 random(seed);
  const auto below = [&random](unsigned bound) { return static_cast<std::uint8_t>(random() % bound); };
  // The first kinds of each layer in turn.
  auto kind = static_cast<message_kind>(seed % 6 * 32 + seed / 6 % 10);
  // Any size is a fair request, as is a search for devices, and they may be slow to meet.
  if (kind == allocate_block::type.kind || kind == list_devices::type.kind) kind = call_header::type.kind;
  for (int i = 0; i < 50; ++i) {
    memory_writer message;
    write_message(message, call_header{below(4), static_cast<std::uint8_t>(below(8) / 7), cpu_unit, 0, below(8) / 7U});
    *message.data() = std::byte{kind};
    for (int left = below(200); left != 0; --left) write_value(message, below(8) == 0 ? below(256) : std::uint8_t{0});
    const runtime_guard lock(runtime_lock);
    runtime_context::current().messages.net().send(process_table::host_rank, message);
  }
  memory_writer cut_short;
  write_value(cut_short, call_header::type.kind);
  const runtime_guard lock(runtime_lock);
  runtime_context::current().messages.net().send(process_table::host_rank, cut_short);
}

SCENARIO(damaged_messages) {
  constexpr int liars = 20;
  const ferry::runtime runtime(argc, argv, {.targets = liars + 1});
  const std::vector<ferry::target> all = ferry::targets();
  const auto first_seed = static_cast<unsigned>(std::stoul(argv[2]));
  for (unsigned i = 0; i < liars; ++i) {
    support::print_error_of<ferry::target_lost>([&] { ferry::call(all[i], send_damaged_messages, first_seed + i); });
  }
  std::cout << ferry::call(all.back(), [] { return std::string("the last target is well"); }) << '\n';
}

}  // namespace
