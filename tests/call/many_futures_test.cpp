#include "support/job.hpp"

#include <set>

namespace many_futures_test {
namespace {

using namespace support;

/// Futures that count how often one of them is looked at.
struct counted_futures {
  struct iterator {
    using difference_type = std::ptrdiff_t;
    using value_type = ferry::future<int>;

    const value_type& operator*() const { return (*this)[0]; }
    const value_type& operator[](difference_type step) const {
      ++*looks;
      return at[step];
    }
    iterator& operator+=(difference_type step) { return *this = *this + step; }
    iterator& operator-=(difference_type step) { return *this += -step; }
    iterator& operator++() { return *this += 1; }
    iterator& operator--() { return *this -= 1; }
    iterator operator++(int) { return std::exchange(*this, *this + 1); }
    iterator operator--(int) { return std::exchange(*this, *this - 1); }
    iterator operator+(difference_type step) const { return {at + step, looks}; }
    iterator operator-(difference_type step) const { return {at - step, looks}; }
    [[maybe_unused]] friend iterator operator+(difference_type step, iterator from) { return from + step; }
    difference_type operator-(iterator other) const { return at - other.at; }
    auto operator<=>(const iterator&) const = default;

    const value_type* at = nullptr;
    std::size_t* looks = nullptr;
  };

  [[nodiscard]] iterator begin() const { return {all.data(), &looks}; }
  [[nodiscard]] iterator end() const { return {all.data() + all.size(), &looks}; }

  std::vector<ferry::future<int>> all;
  mutable std::size_t looks = 0;
};

TEST(futures, collecting_with_when_any_looks_at_each_a_few_times) {
  constexpr int count = 2000;
  counted_futures results;
  for (int i = 0; i < count; ++i) results.all.push_back(ferry::async(a(), [i] { return i; }));
  results.all.back().wait();
  std::set<int> seen;
  for (int i = 0; i < count; ++i) seen.insert(results.all[ferry::when_any(results).get()].get());
  EXPECT_EQ(seen.size(), count);
  EXPECT_LE(results.looks, 4 * count);
  EXPECT_CONTAINS(message_of([&] { ferry::when_any(results); }), "never be ready");
}

ferry::future<void> nest(ferry::future<void> innermost, int depth) {
  for (int level = 0; level < depth; ++level) {
    std::array<ferry::future<void>, 1> inputs{std::move(innermost)};
    innermost = ferry::when_all(inputs);
  }
  return innermost;
}

TEST(futures, when_all_can_be_nested_deeper_than_a_stack_reaches) {
  constexpr int depth = 100'000;
  busy_target busy(a());
  ferry::future<void> collected = nest(ferry::async(a(), [] { throw std::domain_error("innermost"); }), depth);
  nest(ferry::async(a(), [] {}), depth);
  busy.release();
  EXPECT_EQ(message_of<std::domain_error>([&] { collected.get(); }), "innermost");
}

}  // namespace
}  // namespace many_futures_test
