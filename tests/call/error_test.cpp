#include "support/job.hpp"

#include <any>
#include <future>
#include <optional>
#include <regex>
#include <system_error>
#include <variant>

namespace {

using namespace support;

/// Runs `action` here and on a target, and expects the same type and text of both.
template <class Error, class Action>
void expect_same_error(Action action) {
  const std::string local = message_of<Error>(action);
  ASSERT_NE(local, "nothing was thrown");
  EXPECT_EQ(message_of<Error>([action] { ferry::call(a(), action); }), local);
  EXPECT_EQ(message_of<Error>([action] { ferry::call(a(), [action] { ferry::call(b(), action); }); }), local);
}

template <class... Errors>
void expect_exact_types() {
  const auto expect_one = []<class Error>(Error* /*type*/) {
    try {
      ferry::call(a(), [] { throw Error("the text"); });
      ADD_FAILURE() << typeid(Error).name();
    } catch (const std::exception& failure) {
      EXPECT_EQ(typeid(failure), typeid(Error));
      EXPECT_STREQ(failure.what(), "the text");
    }
  };
  (expect_one(static_cast<Errors*>(nullptr)), ...);
}

TEST(errors, a_standard_exception_keeps_its_type_and_text) {
  expect_exact_types<std::logic_error, std::invalid_argument, std::domain_error, std::length_error, std::out_of_range,
                     std::runtime_error, std::range_error, std::overflow_error, std::underflow_error, ferry::error>();
}

TEST(errors, so_does_one_that_the_library_throws) {
  expect_same_error<std::bad_alloc>([] { throw std::bad_alloc(); });
  expect_same_error<std::bad_optional_access>([] { throw std::bad_optional_access(); });
  expect_same_error<std::bad_variant_access>([] { static_cast<void>(std::get<1>(std::variant<int, long>())); });
  expect_same_error<std::bad_any_cast>([] { std::any_cast<int>(std::any()); });
  expect_same_error<std::future_error>([] { throw std::future_error(std::future_errc::broken_promise); });
  expect_same_error<std::regex_error>([] { throw std::regex_error(std::regex_constants::error_paren); });
  expect_same_error<std::ios_base::failure>([] { std::ifstream("/no/such/file").exceptions(std::ios::failbit); });
  expect_same_error<std::filesystem::filesystem_error>(
      [] { static_cast<void>(std::filesystem::file_size("/no/file")); });
  expect_same_error<std::domain_error>([] { std::throw_with_nested(std::domain_error("outer")); });
}

TEST(errors, a_system_error_keeps_its_code) {
  try {
    ferry::call(a(), [] { throw std::system_error(EACCES, std::system_category(), "opening"); });
    FAIL();
  } catch (const std::system_error& failure) {
    EXPECT_EQ(failure.code(), std::error_code(EACCES, std::system_category()));
    EXPECT_STREQ(failure.what(), std::system_error(EACCES, std::system_category(), "opening").what());
  }
}

struct diverged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

TEST(errors, another_type_arrives_as_a_remote_error_that_names_it) {
  try {
    ferry::call(a(), [] { ferry::call(b(), [] { throw diverged("at step 7"); }); });
    FAIL();
  } catch (const ferry::remote_error& failure) {
    EXPECT_TRUE(failure.type_name().ends_with("diverged"));
    EXPECT_EQ(failure.what(), failure.type_name() + ": at step 7");
  }
  EXPECT_EQ(message_of<ferry::remote_error>([] { ferry::call(a(), [] { throw 42; }); }), "int");
}

struct fragile {
  void serialize(auto& archive) {
    archive(fails_in);
    if (ferry::this_target() == fails_in) throw std::length_error("fragile");
  }
  ferry::target fails_in;
};

TEST(errors, a_throwing_serialize_fails_only_its_call) {
  const auto accept = [](int /*before*/, const fragile& /*value*/) {};
  for (int round = 0; round < 3; ++round) {
    EXPECT_THROW(ferry::call(a(), accept, 1, fragile{ferry::host()}), std::length_error);
    EXPECT_THROW(ferry::call(a(), accept, 1, fragile{a()}), std::length_error);
    EXPECT_THROW(ferry::call(a(), [] { return fragile{a()}; }), std::length_error);
    EXPECT_THROW(ferry::call(a(), [] { return fragile{ferry::host()}; }), std::length_error);
    EXPECT_NO_THROW(ferry::call(a(), accept, 1, fragile{b()}));
  }
}

/// Reads more, or less, than it wrote.
struct lopsided {
  void serialize(auto& archive) {
    archive(reader_wants_more);
    if ((ferry::this_target() != ferry::host()) == reader_wants_more) archive(extra);
  }
  bool reader_wants_more = false;
  long extra = 0;
};

TEST(errors, a_message_of_the_wrong_length_fails_its_call) {
  for (const bool more : {true, false}) {
    EXPECT_CONTAINS(message_of([more] { ferry::call(a(), [](lopsided /*value*/) {}, lopsided{more}); }), "corrupt");
  }
}

class own_category final : public std::error_category {
  [[nodiscard]] const char* name() const noexcept override { return "own"; }
  [[nodiscard]] std::string message(int /*code*/) const override { return "own message"; }
};

TEST(errors, a_code_of_the_users_category_does_not_pass_for_an_errno) {
  try {
    static const own_category category;
    ferry::call(a(), [] { throw std::system_error(ENOENT, category); });
    FAIL();
  } catch (const std::system_error& failure) {
    EXPECT_NE(failure.code(), std::errc::no_such_file_or_directory);
    EXPECT_STREQ(failure.what(), "own message");
  }
}

}  // namespace
