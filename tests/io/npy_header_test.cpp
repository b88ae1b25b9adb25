#include "io/npy_header.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

namespace {

using ferry::detail::file_fault;
using ferry::detail::parse_npy_header;
using ferry::detail::stored_array;

std::string with_preamble(const std::string& dictionary, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size());
  length[1] = static_cast<char>(dictionary.size() >> 8U);
  return std::string("\x93NUMPY") + version + '\0' + length + dictionary;
}

std::string fault_of(const std::string& header) {
  try {
    check_stored_array(parse_npy_header(header), {'f', 8}, 2, 4096);
  } catch (const file_fault& fault) {
    return fault.what();
  }
  return "none";
}

TEST(npy_headers, read_as_other_writers_spell_them) {
  for (const char* spelling : {"{'descr': '>f8', 'fortran_order': True, 'shape': (3, 4), }   \n",
                               R"({"shape":(3,4,),"fortran_order":True,"descr":">f8"})",
                               "{u'descr': u'>f8', u'fortran_order': True,\r\n\t'shape': (3L, 4L)}"}) {
    for (const char version : {'\1', '\2', '\3'}) {
      const stored_array found = parse_npy_header(with_preamble(spelling, version) + "elements");
      EXPECT_EQ(found.extents, (std::vector<std::uint64_t>{3, 4}));
      EXPECT_TRUE(found.type.kind == 'f' && found.type.size == 8 && found.storage.is_fortran &&
                  found.storage.is_swapped);
      EXPECT_EQ(found.storage.offset, with_preamble(spelling, version).size());
    }
  }
}

TEST(npy_headers, that_are_absurd_name_the_cause) {
  const auto with_shape = [](const std::string& shape) {
    return with_preamble("{'descr': '<f8', 'fortran_order': False, 'shape': " + shape + "}");
  };
  const std::pair<std::string, const char*> cases[] = {
      {with_shape("(-1, 4)"), "in place of an extent"},
      {with_shape("(99999999999999999999999, 4)"), "in place of an extent"},
      {with_shape("(4294967296, 4294967296)"), "no file can have the shape"},
      {with_shape("(0, 18446744073709551615)"), "no file can have the shape"},
      {with_shape("(1000000, 1000000)"), "truncated: the shape (1000000, 1000000) needs 8000000000000 bytes"},
      {with_shape("()"), "its rank is 0"},
      {with_shape("(2, 2), 'shape': (2, 2)"), "comes twice"},
      {with_preamble("{'descr': '<f8'}"), "lacks"},
      {with_preamble("{'descr': '\x1b[2J'}"), "\"?[2J\", which is no number"},
      {with_preamble("{}", 4), "version 4.0"},
      {std::string("\x93NUMPY\2\0\xff\xff\xff\xff", 12), "claims to be 4.0 GiB long"},
      {with_shape("(2, 2)").substr(0, 30), "truncated within its header"},
      {"\x93NU", "truncated within its header"},
  };
  for (const auto& [header, cause] : cases) EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, fault_of(header));
}

void mutate(std::string& header, std::mt19937& random) {
  constexpr std::array tokens{"(",         ")", ",", "'", "\"",   "{",       "}",   "[",
                              ":",         "0", "-", "L", "True", "'shape'", "c16", "18446744073709551616",
                              "4294967295"};
  const std::size_t at = random() % header.size();
  const auto way = random() % 5;
  if (way == 0) header[at] = static_cast<char>(random());
  if (way == 1) header.insert(at, tokens.at(random() % tokens.size()));
  if (way == 2) header.replace(at, random() % 4, tokens.at(random() % tokens.size()));
  if (way == 3) header.erase(at + 1, random() % 8);
  if (way == 4) header.insert(at, header.substr(random() % header.size(), random() % 20));
}

/// Under the sanitizers this also shows that no read leaves the text.
TEST(npy_headers, that_are_fuzzed_give_a_fault_or_an_array_that_fits_the_file) {
  const char* const asked = std::getenv("TEST_FUZZ_ROUNDS");
  const long rounds = asked != nullptr ? std::stol(asked) : 30'000;
  std::mt19937 random(1);
  long accepted = 0;
  for (long round = 0; round < rounds; ++round) {
    const std::vector<std::size_t> extents(1 + random() % 3, random() % 20);
    std::string header = ferry::detail::format_npy_header({'i', 4}, extents);
    const bool keeps_its_length_right = random() % 4 != 0;
    if (keeps_its_length_right) header = header.substr(10, header.find('}') - 8);
    for (auto count = 1 + random() % 3; count != 0; --count) mutate(header, random);
    if (keeps_its_length_right) header = with_preamble(header, static_cast<char>(1 + random() % 3));
    const std::vector<char> exact(header.begin(), header.end());
    try {
      const stored_array found = parse_npy_header({exact.data(), exact.size()});
      check_stored_array(found, {'i', 4}, extents.size(), 40'000);
      ASSERT_LE(found.storage.offset, header.size());
      ASSERT_LE(found.storage.offset + ferry::detail::box::of_extents(found.extents).size() * 4, 40'000U);
      ++accepted;
    } catch (const file_fault& fault) {
      const std::string_view message = fault.what();
      ASSERT_TRUE(std::all_of(message.begin(), message.end(), [](char each) { return each >= ' ' && each <= '~'; }));
    }
  }
  EXPECT_GT(accepted, rounds / 200);
}

}  // namespace
