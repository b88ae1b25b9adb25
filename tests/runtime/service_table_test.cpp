#include "runtime/service_table.hpp"

#include "runtime/sync/runtime_lock.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace service_table_test {
namespace {

using namespace ferry::detail;

struct greeting {
  static constexpr message_type type{250};
  std::string text;
};

struct order {
  static constexpr message_type type{.kind = 251, .only_from_host = true};
  int number = 0;
};

template <class Message>
void deliver(const service_table& table, int source, const Message& message, std::string_view more_bytes = {}) {
  memory_writer bytes;
  write_message(bytes, message);
  bytes.put(more_bytes.data(), more_bytes.size());
  table.dispatch({source, bytes.view(), nullptr});
}

TEST(service_table, a_message_reaches_its_handler_with_its_fields) {
  service_table table;
  std::string heard;
  table.on<greeting>([&](int source, const greeting& message) { heard = std::to_string(source) + message.text; });
  deliver(table, 3, greeting{"hello"});
  EXPECT_EQ(heard, "3hello");
}

TEST(service_table, only_a_handler_with_a_reader_takes_more_bytes) {
  service_table table;
  std::size_t more = 0;
  table.on<greeting>([](int /*source*/, const greeting& /*message*/) {});
  table.on<order>([&](int /*source*/, order /*message*/, reader& rest) { more = rest.remaining(); });
  EXPECT_THROW(deliver(table, 0, greeting{}, "abc"), ferry::error);
  deliver(table, 0, order{}, "abc");
  EXPECT_EQ(more, 3U);
}

TEST(service_table, an_unknown_kind_a_taken_kind_and_an_order_from_a_target_are_refused) {
  service_table table;
  const auto ignore = [](int /*source*/, order /*message*/) {};
  EXPECT_THROW(deliver(table, 0, order{}), ferry::error);
  table.on<order>(ignore);
  EXPECT_THROW(table.on<order>(ignore), ferry::error);
  EXPECT_THROW(deliver(table, 1, order{}), ferry::error);
  EXPECT_NO_THROW(deliver(table, 0, order{}));
}

TEST(runtime_lock, misuse_aborts_a_debug_build) {
#ifdef NDEBUG
  GTEST_SKIP() << "assertions are off";
#endif
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(runtime_lock.assert_held(), "is_held_by_this_thread");
  const runtime_guard lock(runtime_lock);
  runtime_lock.assert_held();
  EXPECT_DEATH(runtime_lock.lock(), "is_held_by_this_thread");
  EXPECT_DEATH(std::thread([] { runtime_lock.assert_held(); }).join(), "is_held_by_this_thread");
}

}  // namespace
}  // namespace service_table_test
