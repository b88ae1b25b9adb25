// Has a target send damaged messages, by reaching under the API.
#include "runtime/progress_engine.hpp"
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
  auto kind = static_cast<message_kind>(seed % 22);
  // Any size is a fair request, as is a search for devices, and they may be slow to meet.
  if (kind == message_kind::allocate || kind == message_kind::survey_devices || kind == message_kind::list_devices) {
    kind = message_kind::call;
  }
  for (int i = 0; i < 50; ++i) {
    memory_writer message;
    write_value(message,
                header{kind, below(4), static_cast<std::uint8_t>(below(8) / 7), cpu_unit, 0, below(8) / 7U, below(3)});
    for (int left = below(200); left != 0; --left) write_value(message, below(8) == 0 ? below(256) : std::uint8_t{0});
    const runtime_guard lock(runtime_lock);
    engine::current().net.send(process_table::host_rank, message);
  }
  memory_writer cut_short;
  write_value(cut_short, message_kind::call);
  const runtime_guard lock(runtime_lock);
  engine::current().net.send(process_table::host_rank, cut_short);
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
