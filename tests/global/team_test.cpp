#include "global/contents.hpp"

#include <numeric>

namespace {

using support::message_of;

TEST(teams, of_each_size_run_every_collective) {
  const auto run_all = [](ferry::team team) {
    const std::string own(1, static_cast<char>('a' + team.rank()));
    std::vector<std::string> shares(team.targets().size(), own);
    for (std::size_t rank = 0; rank < shares.size(); ++rank) shares[rank] += std::to_string(rank);
    team.barrier();
    return std::tuple(team.allreduce(own, std::plus<>{}), team.broadcast(own, team.size() - 1),
                      team.allgather(team.rank()), team.all_to_all(shares),
                      team.allreduce_each(std::array{1, team.rank()}, std::plus<>{}));
  };
  std::vector<ferry::target> members;
  for (const ferry::target next : {support::c(), support::a(), ferry::host(), support::b()}) {
    members.push_back(next);
    const int size = static_cast<int>(members.size());
    const std::string letters = std::string("abcd").substr(0, members.size());
    std::vector<int> ranks(members.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    const auto results = ferry::spmd(members, run_all);
    ASSERT_EQ(results.size(), members.size());
    for (std::size_t rank = 0; rank < members.size(); ++rank) {
      std::vector<std::string> shares;
      for (const char letter : letters) shares.push_back(letter + std::to_string(rank));
      EXPECT_EQ(results[rank], std::tuple(letters, letters.substr(letters.size() - 1), ranks, shares,
                                          std::array{size, size * (size - 1) / 2}));
    }
  }
}

TEST(teams, carry_large_values_and_long_streams_of_broadcasts) {
  const auto sum_up = [](ferry::team team) {
    long sum = team.all_to_all(std::vector(3, layouts::counting(200'000)))[1].back();
    for (int round = 0; round < 100; ++round) sum += team.broadcast(std::vector<long>(10'000, team.rank()), 1).back();
    return sum;
  };
  EXPECT_EQ(ferry::spmd(ferry::targets(), sum_up), std::vector<long>(3, 200'100));
}

TEST(teams, see_after_a_barrier_what_any_member_wrote_before) {
  const ferry::global_array<int> array(ferry::targets(), 3);
  const auto count_misses = [](ferry::team team, ferry::global_span<int> g) {
    int misses = 0;
    for (int round = 1; round <= 100; ++round) {
      g.put((team.rank() + 1) % 3, round);
      team.barrier();
      misses += g.local()[0] != round ? 1 : 0;
      team.barrier();
    }
    return misses;
  };
  EXPECT_EQ(ferry::spmd(ferry::targets(), count_misses, array), std::vector(3, 0));
}

TEST(teams, end_the_others_waits_when_a_member_throws_and_spmd_throws_the_first_exception) {
  const ferry::global_array<int> told(ferry::targets(), 1);
  const auto fail = [](ferry::team team, ferry::global_span<int> count) {
    team.barrier();
    if (team.rank() == 1) throw std::domain_error("no root");
    const std::string why = message_of([&] { (void)team.allreduce(1, std::plus<>{}); });
    if (why.find("member 1 (target 2) has thrown, which ends its team: no root") != std::string::npos) count.add(0, 1);
    team.barrier();
  };
  EXPECT_EQ(message_of<std::domain_error>([&] { ferry::spmd(ferry::targets(), fail, told); }), "no root");
  EXPECT_EQ(ferry::spmd(ferry::targets(), [](ferry::team team) { return team.allreduce(1, std::plus<>{}); })[0], 3);
}

TEST(teams, report_members_that_disagree_instead_of_hanging) {
  const auto error_of = [](auto function) { return message_of([=] { ferry::spmd(ferry::targets(), function); }); };
  EXPECT_CONTAINS(error_of([](ferry::team team) {
                    if (team.rank() != 2) team.barrier();
                  }),
                  "member 2 (target 3) has returned");
  EXPECT_CONTAINS(error_of([](ferry::team team) { team.rank() == 0 ? team.barrier() : (void)team.allgather(1); }),
                  "same operations");
  EXPECT_CONTAINS(error_of([](ferry::team team) { (void)team.broadcast(1, team.rank() == 0 ? 1 : 0); }),
                  "same operations");
  EXPECT_CONTAINS(error_of([](ferry::team team) { (void)team.broadcast(1, 3); }), "has no member 3");
  EXPECT_CONTAINS(error_of([](ferry::team team) { (void)team.all_to_all(std::vector{1}); }), "one for each member");
}

TEST(teams, that_share_targets_run_side_by_side) {
  const auto count_rounds = [](ferry::team team, int step) {
    int sum = 0;
    for (int round = 0; round < 50; ++round) sum += team.allreduce(step, std::plus<>{});
    return sum;
  };
  const auto run = [=](int step) { return ferry::spmd(ferry::targets(), count_rounds, step)[0]; };
  auto from_a_target = ferry::async(support::b(), run, 2);
  EXPECT_EQ(run(1), 150);
  EXPECT_EQ(from_a_target.get(), 300);
}

/// How many elements around this member's part are not those that a serial program would find there.
template <std::size_t Rank>
int count_wrong_halo(ferry::team team, ferry::global_span<long, Rank> array, const ferry::layout<Rank>& spread) {
  auto filled = team.exchange_halo_async(array);
  filled.get();
  if (array.local().empty()) return 0;
  layouts::indices<Rank> stored{array.local_with_halo().size()};
  if constexpr (Rank > 1) {
    for (std::size_t i = 0; i < Rank; ++i) stored[i] = array.local_with_halo().extent(i);
  }
  const layouts::indices<Rank> first{array.global_index(layouts::indices<Rank>{})};
  int wrong = 0;
  std::size_t position = 0;
  for (const long found : array.local_with_halo()) {
    const layouts::indices<Rank> local = layouts::index_at(position++, stored);
    std::size_t source = 0;
    bool is_outside = false;
    for (std::size_t i = 0; i < Rank; ++i) {
      const std::size_t index = first[i] + local[i] - spread.halo[i];
      is_outside = is_outside || (index >= array.extent(i) && !spread.periodic[i]);
      source = source * array.extent(i) + (index + 3 * array.extent(i)) % array.extent(i);
    }
    wrong += found != (is_outside ? 0 : static_cast<long>(source) + 1) ? 1 : 0;
  }
  return wrong;
}

TEST(teams, fill_halos_of_any_width_with_their_corners_periodic_or_not) {
  layouts::for_seeds(15, [](layouts::chooser& choose, auto rank) {
    ferry::layout<rank> spread = choose.layout<rank>();
    spread.block = 0;
    spread.halo[choose.up_to(rank - 1)] = 1 + choose.up_to(2);
    std::vector<ferry::target> members = ferry::targets();
    members.push_back(ferry::host());
    const ferry::global_array<long, rank> array(choose.some_of(members), choose.extents<rank>(), spread);
    ferry::copy(layouts::counting(array.size()), array);
    EXPECT_EQ(ferry::spmd(members, count_wrong_halo<rank>, array, spread), std::vector(4, 0));
  });
}

TEST(teams, exchange_the_values_of_the_moment_while_members_compute_on) {
  const ferry::global_array<int> ring(ferry::targets(), 3, {.halo = 1, .periodic = true});
  const auto count_misses = [](ferry::team team, ferry::global_span<int> g) {
    const std::span<int> cells = g.local_with_halo();
    ferry::ghosts copies(team, g, std::vector{2, 0, 2});
    int misses = 0;
    for (int round = 0; round < 100; ++round) {
      cells[1] = 10 * round + team.rank();
      auto halo = team.exchange_halo_async(g);
      auto updated = copies.update_async();
      cells[1] = -1;
      ferry::when_all(halo, updated).get();
      misses +=
          cells[0] != 10 * round + (team.rank() + 2) % 3 || cells[2] != 10 * round + (team.rank() + 1) % 3 ? 1 : 0;
      misses += copies[0] != 10 * round + 2 || copies[1] != 10 * round || copies[2] != copies[0] ? 1 : 0;
    }
    return misses;
  };
  EXPECT_EQ(ferry::spmd(ferry::targets(), count_misses, ring), std::vector(3, 0));
}

TEST(teams, notice_that_members_update_different_ghosts) {
  const auto update_own = [](ferry::team team, ferry::global_span<long> g) {
    const std::vector<int> others{1 - team.rank()};
    ferry::ghosts first(team, g, team.rank() == 0 ? others : std::vector<int>());
    ferry::ghosts second(team, g, team.rank() == 1 ? others : std::vector<int>());
    (team.rank() == 0 ? first : second).update();
  };
  const std::vector members{support::a(), support::b()};
  const ferry::global_array<long> pair(members, 2);
  EXPECT_CONTAINS(message_of([&] { ferry::spmd(members, update_own, pair); }), "same order");
}

TEST(teams, redistribute_and_refuse_an_array_that_they_cannot_serve) {
  using matrix = ferry::global_span<long, 2>;
  const ferry::global_array<long, 2> rows(ferry::targets(), {300, 500}, {.halo = 1});
  const ferry::global_array<long, 2> columns(ferry::targets(), {300, 500}, {.grid = {1, 0}});
  ferry::copy(layouts::counting(rows.size()), rows);
  ferry::spmd(
      ferry::targets(), [](ferry::team team, const matrix& from, const matrix& to) { team.redistribute(from, to); },
      rows, columns);
  EXPECT_TRUE(layouts::contents_of(columns) == layouts::counting(rows.size()));

  const auto exchange = [](ferry::team team, const matrix& array) { team.exchange_halo(array); };
  EXPECT_CONTAINS(message_of([&] { ferry::spmd(ferry::targets(), exchange, columns); }), "no halo");
  EXPECT_CONTAINS(message_of([&] { ferry::spmd({support::a()}, exchange, rows); }), "is not in the team");
}

}  // namespace
