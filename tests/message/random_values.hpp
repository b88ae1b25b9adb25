// Seeded random values of every kind that can cross.
#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <complex>
#include <deque>
#include <filesystem>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

namespace samples {

enum class colour : std::uint8_t { red, green, blue };

struct padded {
  char tag;
  double weights[2][3];
  bool flag;
  std::string names[2];
  bool operator==(const padded&) const = default;
};

struct tree {
  int value = 0;
  std::vector<tree> children;
  std::unique_ptr<tree> next;

  bool operator==(const tree& other) const {
    const bool same_next = next && other.next ? *next == *other.next : !next && !other.next;
    return value == other.value && children == other.children && same_next;
  }
};

class account {
 public:
  account() = default;
  account(std::string owner, long balance) : owner_(std::move(owner)), balance_(balance) {}
  void serialize(auto& archive) { archive(owner_, balance_); }
  bool operator==(const account&) const = default;

 private:
  std::string owner_;
  long balance_ = 0;
};

struct everything {
  std::int16_t small;
  long double precise;
  colour paint;
  std::string text;
  std::u32string wide;
  std::vector<double> numbers;
  std::vector<bool> bits;
  std::deque<std::string> words;
  std::list<int> chain;
  std::forward_list<int> forward;
  std::multimap<int, std::string> index;
  std::set<std::pair<int, bool>> pairs;
  std::unordered_map<std::string, std::vector<int>> groups;
  std::unordered_set<long> seen;
  std::queue<int> waiting;
  std::array<std::optional<int>, 2> maybes;
  std::tuple<int, std::string, std::tuple<>> mixed;
  std::variant<std::monostate, int, std::string, int> choice;
  std::vector<std::complex<float>> spectrum;
  std::chrono::microseconds pause;
  std::chrono::system_clock::time_point moment;
  std::bitset<70> mask;
  std::filesystem::path file;
  std::vector<padded> records;
  tree family;
  std::vector<account> accounts;
  bool operator==(const everything&) const = default;
};

class generator {
 public:
  explicit generator(unsigned seed) : random_(seed) {}

  int below(int bound) { return std::uniform_int_distribution(0, bound - 1)(random_); }

  everything make() {
    everything made{};
    made.small = static_cast<std::int16_t>(number());
    made.precise = static_cast<long double>(real()) / 3;
    made.paint = static_cast<colour>(below(3));
    made.text = text();
    made.mixed = {number(), text(), {}};
    made.pause = std::chrono::microseconds(number());
    made.moment += std::chrono::seconds(number());
    made.file = "folder/" + text();
    made.family = make_tree(3);
    if (below(2) == 0) made.maybes[1] = number();
    if (below(2) == 0) made.choice = text();
    if (below(4) == 0) made.choice.emplace<3>(number());
    for (int left = below(5); left != 0; --left) add_elements(made);
    return made;
  }

 private:
  int number() { return below(2'000'001) - 1'000'000; }
  double real() { return std::normal_distribution(0.0, 1e6)(random_); }

  std::string text() {
    std::string made(static_cast<std::size_t>(below(40)), '\0');
    for (char& letter : made) letter = static_cast<char>(below(256));
    return made;
  }

  tree make_tree(int depth) {
    tree made{number(), {}, {}};
    for (int left = below(depth + 1); left != 0; --left) made.children.push_back(make_tree(depth - 1));
    if (depth != 0 && below(2) == 0) made.next = std::make_unique<tree>(make_tree(depth - 1));
    return made;
  }

  void add_elements(everything& made) {
    made.wide += static_cast<char32_t>(below(0x10000));
    made.numbers.push_back(real());
    made.bits.push_back(below(2) == 0);
    made.words.push_back(text());
    made.chain.push_back(number());
    made.forward.push_front(number());
    made.index.emplace(below(2), text());
    made.pairs.emplace(number(), below(2) == 0);
    made.groups[text()].push_back(number());
    made.seen.insert(number());
    made.waiting.push(number());
    made.spectrum.emplace_back(static_cast<float>(real()), static_cast<float>(real()));
    made.mask.flip(static_cast<std::size_t>(below(70)));
    made.records.push_back({'x', {{real(), 1, 2}, {3, 4, real()}}, below(2) == 0, {text(), text()}});
    made.accounts.emplace_back(text(), number());
  }

  std::mt19937 random_;
};

}  // namespace samples
