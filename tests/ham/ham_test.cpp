// HAM-Offload's API, with its explicit start. examples/ham.cpp has the implicit one.
#define HAM_EXPLICIT
#include <ham/offload.hpp>

#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <numeric>
#include <stack>
#include <thread>
#include <valarray>
#include <variant>

namespace {

namespace offload = ham::offload;
using offload::buffer_ptr;
using numbers = std::vector<int>;

struct celsius {
  int degrees;
};

struct label {
  const char* text;
};

}  // namespace

template <>
class ham::migratable<celsius> {
 public:
  explicit migratable(const celsius& value) : kelvin_(value.degrees + 273) {}
  operator celsius() const { return {kelvin_ - 272}; }  // One more for each crossing.

 private:
  int kelvin_;
};

/// What it converts to points into it.
template <>
class ham::migratable<const char*> {
 public:
  migratable(const char* text) { std::string_view(text).copy(letters_.data(), letters_.size() - 1); }
  operator const char*() const { return letters_.data(); }

 private:
  std::array<char, 32> letters_{};
};

template <>
class ham::migratable<const label&> {
 public:
  migratable(const label& value) : text_(value.text) {}
  operator label() const { return {text_}; }

 private:
  migratable<const char*> text_;
};

template <>
struct ham::is_bitwise_copyable<celsius> : std::true_type {};
static_assert(ham::is_bitwise_copyable<int, celsius>::value && !ham::is_bitwise_copyable<int, label>::value);

namespace {

template <class T>
T echo(const T& value) noexcept {
  return value;
}

void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }

void fill_slowly(buffer_ptr<int> values, std::size_t count, int value) {
  dawdle();
  std::fill_n(values.get(), count, value);
}

long add_up(buffer_ptr<int> values, std::size_t count) { return std::accumulate(&values[0], &values[count], 0L); }

long add_up_slowly(buffer_ptr<int> values, std::size_t count) {
  dawdle();
  return add_up(values, count);
}

buffer_ptr<int> own_memory() {
  static numbers memory(100);
  return {memory.data(), offload::this_node()};
}

int counter = 0;
int count_up() { return ++counter; }
int apply_to_one(int (*function)(const int&)) { return function(1); }
void fail() { throw std::out_of_range("no"); }

class doubler {
 public:
  using result_type = int;

  explicit doubler(int value) : value_(value) {}
  ~doubler() { ++counter; }
  int operator()() const { return 2 * value_; }

 private:
  ham::migratable<int> value_;
};

const char* later_of(const char* one, const label& other) {
  return std::strcmp(one, other.text) > 0 ? one : other.text;
}

TEST(ham, numbers_the_nodes_from_the_host) {
  ASSERT_EQ(offload::num_nodes(), ferry::targets().size() + 1);
  EXPECT_TRUE(offload::is_host());
  EXPECT_FALSE(offload::is_host(1));
  for (const ham::node_t node : {0, 1, 2}) EXPECT_EQ(offload::sync(node, f2f(&offload::this_node)), node);
  EXPECT_EQ(offload::get_node_description(2).name(), ferry::targets()[1].info().host_name);
  EXPECT_THROW(offload::sync(99, f2f(&count_up)), ferry::error);
}

TEST(ham, sends_bytes_as_they_are_and_what_owns_memory_as_a_value) {
  EXPECT_EQ(offload::sync(1, f2f(&echo<long double>, 1.5F)), 1.5L);
  EXPECT_EQ(offload::sync(1, f2f(&echo<int*>, &counter)), &counter);
  EXPECT_EQ(offload::sync(1, f2f(&echo<std::tuple<void*>>, &counter)), std::tuple<void*>(&counter));
  EXPECT_EQ(offload::sync(1, f2f(&echo<std::string>, std::string(9000, 'a'))), std::string(9000, 'a'));
  EXPECT_EQ(offload::sync(1, f2f(&apply_to_one, &echo<int>)), 1);
  EXPECT_STREQ(offload::sync(1, f2f(&later_of, "first", label{"second"})), "second");
  EXPECT_EQ(offload::sync(1, f2f(&echo<celsius>, celsius{20})).degrees, 22);
  EXPECT_EQ(offload::sync(1, doubler{21}), 42);
}

TEST(ham, sends_every_standard_owner_of_memory_as_a_value) {
  const auto echoed = []<class T>(const T& value) { return offload::sync(1, f2f(&echo<T>, value)); };
  const std::string text(100, 'a');
  EXPECT_EQ(std::get<1>(echoed(std::variant<int, std::string>(text))), text);
  EXPECT_EQ(echoed(std::optional(text)), text);
  EXPECT_EQ(echoed(std::filesystem::path(text)), text);
  EXPECT_EQ(echoed(std::stack<int>({1, 2})).top(), 2);
  EXPECT_EQ(echoed(std::valarray{1, 2, 3}).sum(), 6);
}

TEST(ham, futures_wait_when_dropped_or_assigned_to) {
  const auto fill_own_memory = [](int value) { return offload::async(0, f2f(&fill_slowly, own_memory(), 1U, value)); };
  fill_own_memory(1);
  EXPECT_EQ(own_memory()[0], 1);
  offload::future<void> filled = fill_own_memory(2);
  filled = {};
  EXPECT_EQ(own_memory()[0], 2);

  offload::ping(2, f2f(&count_up));
  offload::future<int> counted = offload::async(2, f2f(&count_up));
  while (!counted.test()) std::this_thread::yield();
  EXPECT_EQ(counted.get(), 2);
  EXPECT_FALSE(counted.valid());
  EXPECT_TRUE(counted.test());
  EXPECT_EQ(offload::future<int>(true).get(), 0);
  EXPECT_THROW(offload::sync(1, f2f(&fail)), std::out_of_range);
}

void expect_copies_in_order_with_calls(buffer_ptr<int> remote, std::size_t count) {
  const numbers ones(count, 1);
  numbers seen(count);
  auto filled = offload::async(1, f2f(&fill_slowly, remote, count, 7));
  auto got = offload::get(remote, seen.data(), count);
  auto refilled = offload::async(1, f2f(&fill_slowly, remote, count, 3));
  auto before = offload::async(1, f2f(&add_up_slowly, remote, count));
  auto sent = offload::put(ones.data(), remote, count);
  EXPECT_EQ(offload::sync(1, f2f(&add_up, remote, count)), count);
  EXPECT_EQ(before.get(), 3 * count);
  got.get();
  EXPECT_EQ(seen, numbers(count, 7));
}

TEST(ham, copies_keep_their_order_with_calls) {
  for (const std::size_t count : {10U, 2'000'000U}) {
    const buffer_ptr<int> remote = offload::allocate<int>(1, count);
    expect_copies_in_order_with_calls(remote, count);
    auto last_use = offload::async(1, f2f(&add_up_slowly, remote, count));
    offload::free(remote);
    EXPECT_EQ(last_use.get(), count);
  }
  expect_copies_in_order_with_calls(offload::sync(1, f2f(&own_memory)), 100);
}

TEST(ham, copies_parts_between_nodes) {
  const buffer_ptr<int> first = offload::allocate<int>(1, 4);
  const buffer_ptr<int> second = offload::allocate<int>(2, 4);
  const buffer_ptr<int> third = offload::sync(2, f2f(&own_memory));
  numbers values{1, 2, 3, 4};
  offload::put_sync(values.data(), first, 4);
  offload::ping(1, f2f(&fill_slowly, first + 2, 1U, 9));
  offload::copy_sync(first + 1, second + 2, 2);
  offload::copy_sync(second, third, 4);
  offload::get_sync(third, values.data(), 4);
  EXPECT_EQ(values, (numbers{0, 0, 2, 9}));
  EXPECT_EQ(ferry::call(ferry::targets()[1], add_up, second, 4U), 11);
}

TEST(ham, refuses_what_would_corrupt_a_node) {
  numbers values(5);
  const buffer_ptr<int> remote = offload::allocate<int>(1, 4);
  EXPECT_THROW(offload::put(values.data(), remote, 5), ferry::error);
  EXPECT_THROW(offload::get(remote + 4, values.data(), 1), ferry::error);
  EXPECT_NO_THROW(offload::get_sync(remote + 4, values.data(), 0));
  EXPECT_THROW(offload::free(remote + 1), ferry::error);
  offload::free(remote);
  EXPECT_THROW(offload::free(remote), ferry::error);
  EXPECT_THROW(offload::put(values.data(), remote, 1), ferry::error);
  EXPECT_THROW(offload::put(values.data(), buffer_ptr<int>(), 1), ferry::error);
  EXPECT_THROW(offload::allocate<int>(1, static_cast<std::size_t>(-1)), ferry::error);
  offload::free(offload::allocate<int>(1, 0));
}

}  // namespace

int main(int argc, char** argv) {
  int status = 0;
  if (offload::ham_init(&argc, &argv)) {
    testing::InitGoogleTest(&argc, argv);
    status = RUN_ALL_TESTS();
  } else {
    std::cout << "node " << offload::this_node() << " of " << offload::num_nodes() << " goes on\n";
  }
  offload::ham_finalise();
  return status;
}
