// What a graph's loops cost in messages and in memory. Its answers are counts, not seconds. Neither relies on ferry's
// own bookkeeping: messages are found in the rings that carry them, and memory is what the kernel has backed.
#include "ferry_calls.hpp"
#include "graph_loops/loops.hpp"
#include "runtime/context.hpp"

#include <sys/mman.h>

#include <fstream>
#include <set>

namespace {

using bench::request;
using ferry::detail::ring;

/// Counts the frames that this process sends within its node. They stay in their ring until it has gone round.
class frame_counter {
 public:
  frame_counter() { count(); }

  /// Those since the last call.
  std::size_t count() {
    auto& runtime = ferry::detail::runtime_context::current();
    const ferry::detail::runtime_guard lock(ferry::detail::runtime_lock);
    std::size_t frames = 0;
    for (int rank = 1; rank < runtime.peers.size(); ++rank) {
      const ferry::detail::ring_writer& out = runtime.messages.net().near_link(rank)->out;
      std::byte* const end = out.room().data() - ring::header_size;
      for (std::byte*& frame = counted_.try_emplace(rank, end).first->second; frame != end;) {
        const std::uint64_t word = ring::word_at(frame).load();
        const bool is_skip = static_cast<std::uint8_t>(word) == ring::skip_mark;
        frame = is_skip ? out.shared().data.data() : frame + ring::span_of(frame, word >> ring::size_shift);
        frames += is_skip ? 0 : 1;
      }
    }
    return frames;
  }

 private:
  std::map<int, std::byte*> counted_;  ///< By rank: where the next frame starts.
};

void note_target(std::size_t i, std::size_t j, ferry::view<double, 2> where) {
  where(i, j) = ferry::this_target().id();
}

/// A step is a stencil and a reduction that the host waits for, so that no message can carry two steps.
double messages_per_step(const request& asked) {
  ferry::graph graph;
  bench::grids on(asked.size, graph);
  graph.parallel_for(on.inside, ferry::fn<note_target>, on.u);
  const std::vector<double> targets = graph.read(on.u.slice(on.inside));
  bench::expect(std::set(targets.begin(), targets.end()).size() == ferry::targets().size());

  const auto step = [&] {
    on.step();
    on.largest_change();
  };
  for (std::size_t i = 0; i < asked.count / 4 + 2; ++i) step();
  frame_counter sent;
  std::size_t frames = 0;
  for (std::size_t i = 0; i < asked.count; ++i) {
    step();
    frames += sent.count();
  }
  return static_cast<double>(frames) / static_cast<double>(asked.count);
}

std::size_t resident_bytes(void* start, std::size_t size) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> states(size / page);
  bench::expect(mincore(start, size, states.data()) == 0);
  return page * static_cast<std::size_t>(std::ranges::count_if(states, [](auto state) { return (state & 1U) != 0; }));
}

/// The memory of each emulated GPU of this process is one shared mapping with no file, of twice the device's size.
std::size_t bytes_of_fullest_gpu(std::size_t device_size) {
  std::size_t most = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    void* start = nullptr;
    void* end = nullptr;
    char dash = 0;
    std::istringstream(line) >> start >> dash >> end;
    const auto size = static_cast<std::size_t>(static_cast<char*>(end) - static_cast<char*>(start));
    const bool is_device = line.find("rw-s") != std::string::npos && line.find("/dev/zero") != std::string::npos;
    if (is_device && size >= device_size) most = std::max(most, resident_bytes(start, size));
  }
  return most;
}

/// After `count` steps on all the emulated GPUs.
double device_bytes(const request& asked) {
  const std::vector<ferry::target> gpus = ferry::targets(ferry::device::emulated);
  ferry::graph graph(gpus);
  bench::hexahedron_forces forces(asked.size, graph);
  for (std::size_t i = 0; i < asked.count; ++i) forces.step().get();
  std::size_t most = 0;
  for (const ferry::target gpu : gpus) most = std::max(most, ferry::call(gpu, bytes_of_fullest_gpu, gpu.info().memory));
  bench::expect(most != 0);
  return static_cast<double>(most);
}

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv);
  bench::announce_job();
  bench::serve([](const request& asked) {
    if (asked.measure == "messages") return messages_per_step(asked);
    if (asked.measure == "device_bytes") return device_bytes(asked);
    throw std::invalid_argument("no such measure: " + asked.measure);
  });
}
