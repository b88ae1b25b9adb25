// The baselines in plain MPI, between two ranks, with no thread support to slow them.
#include "contestant.hpp"

#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <map>

namespace {

enum measure : std::uint8_t { stop, round_trip, pipelined, copy_to, copy_from };

class side {
 public:
  explicit side(int rank) : leads_(rank == 0), other_(1 - rank) {}

  double take(std::uint64_t what, std::size_t count, std::size_t size) {
    if (what == round_trip) return bench::seconds_each(count, [this] { exchange(word_, word_); });
    if (what == pipelined) return bench::seconds_each(count, [this] { send_window(); }) / bench::window;
    std::vector<char>& block = blocks_.try_emplace(size, size, 1).first->second;
    if (what == copy_to) return bench::seconds_each(count, [&] { exchange(block, word_); });
    return bench::seconds_each(count, [&] { exchange(word_, block); });
  }

 private:
  void send(std::vector<char>& bytes) const {
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, other_, 0, MPI_COMM_WORLD);
  }

  void receive(std::vector<char>& bytes) const {
    MPI_Recv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, other_, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }

  void exchange(std::vector<char>& there, std::vector<char>& back) const {
    leads_ ? send(there) : receive(there);
    leads_ ? receive(back) : send(back);
  }

  /// One way, with one acknowledgement per window.
  void send_window() {
    std::array<MPI_Request, bench::window> requests{};
    for (std::size_t i = 0; i < bench::window; ++i) {
      if (leads_) {
        MPI_Isend(&values_.at(i), 1, MPI_INT64_T, other_, 0, MPI_COMM_WORLD, &requests.at(i));
      } else {
        MPI_Irecv(&values_.at(i), 1, MPI_INT64_T, other_, 0, MPI_COMM_WORLD, &requests.at(i));
      }
    }
    MPI_Waitall(bench::window, requests.data(), MPI_STATUSES_IGNORE);
    leads_ ? receive(word_) : send(word_);
  }

  bool leads_;
  int other_;
  std::vector<char> word_ = std::vector<char>(8);
  std::array<std::int64_t, bench::window> values_{};
  std::map<std::size_t, std::vector<char>> blocks_;
};

std::array<std::uint64_t, 3> next_order_for_both(int rank) {
  const std::map<std::string, measure> measures{
      {"round_trip", round_trip}, {"pipelined", pipelined}, {"copy_to", copy_to}, {"copy_from", copy_from}};
  std::array<std::uint64_t, 3> numbers{stop, 0, 0};
  if (const auto order = rank == 0 ? bench::next_order() : std::nullopt) {
    numbers = {measures.at(order->measure), order->count, order->size};
  }
  MPI_Bcast(numbers.data(), numbers.size(), MPI_UINT64_T, 0, MPI_COMM_WORLD);
  return numbers;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int own_id = getpid();
  std::vector<int> processes(2);
  MPI_Gather(&own_id, 1, MPI_INT, processes.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0) bench::announce(processes);

  side own(rank);
  for (auto order = next_order_for_both(rank); order[0] != stop; order = next_order_for_both(rank)) {
    const double seconds = own.take(order[0], order[1], order[2]);
    if (rank == 0) bench::answer(seconds);
  }
  MPI_Finalize();
}
