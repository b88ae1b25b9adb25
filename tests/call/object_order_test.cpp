#include "support/job.hpp"

namespace object_order_test {
namespace {

using namespace support;

struct diary {
  void write_after_a_wait(int entry) {
    let_others_run();
    entries.push_back(entry);
  }
  void write(int entry) { entries.push_back(entry); }
  [[nodiscard]] std::vector<int> read() const { return entries; }

  std::vector<int> entries;
};

TEST(objects, the_methods_of_one_thread_finish_in_order) {
  const auto object = ferry::make_remote<diary>(a());
  ferry::post(object, &diary::write_after_a_wait, 1);
  ferry::post(object, &diary::write, 2);
  ferry::async(object, &diary::write_after_a_wait, 3);
  ferry::post(object, [](diary& own) { return ferry::async(b(), [] {}).then([&own] { own.write(4); }); });
  EXPECT_EQ(ferry::call(object, &diary::read), (std::vector{1, 2, 3, 4}));
}

ferry::remote<diary>& hosts_diary() {
  static ferry::remote<diary> only;
  return only;
}

TEST(objects, a_method_may_wait_for_a_call_back_to_its_own_object) {
  hosts_diary() = ferry::make_remote<diary>(a());
  ferry::post(hosts_diary(), [](diary& own) {
    ferry::call(ferry::host(), [] { ferry::call(hosts_diary(), &diary::write, 1); });
    own.write(2);
  });
  EXPECT_EQ(ferry::call(hosts_diary(), &diary::read), (std::vector{1, 2}));
  hosts_diary() = {};
}

TEST(objects, a_waiting_method_holds_up_no_other_object) {
  const auto waiting = ferry::make_remote<diary>(a());
  const auto other = ferry::make_remote<diary>(a());
  busy_target busy(b());
  ferry::future<void> held = ferry::async(waiting, [](diary& /*own*/) { ferry::call(b(), [] {}); });
  EXPECT_TRUE(ferry::call(other, &diary::read).empty());
  EXPECT_FALSE(held.ready());
}

}  // namespace
}  // namespace object_order_test
