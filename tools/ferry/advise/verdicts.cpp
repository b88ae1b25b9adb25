#include "verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace advisor {
namespace {

/// A variable of this size is taken for one value, and an array of this size for scratch space.
constexpr double largest_scalar = 16;
constexpr double largest_scratch = 4096;

std::string variable_at(const site& earlier, const site& later) {
  if (!later.name.empty()) return later.name;
  return earlier.name.empty() ? "an unnamed value" : earlier.name;
}

const char* what_calls_share(callee_kind kind) {
  if (kind == callee_kind::random) return "draw from one sequence of random numbers";
  return kind == callee_kind::message ? "communicate in order" : "read or write a stream in order";
}

class loop_judge {
 public:
  explicit loop_judge(const program_loop& loop) : loop_(loop) {}

  judgement judge() && {
    for (const carried_scalar& each : loop_.scalars) judge_scalar(each);
    std::vector<const dependence*> commonest_first;
    commonest_first.reserve(loop_.dependences.size());
    for (const dependence& each : loop_.dependences) commonest_first.push_back(&each);
    std::ranges::stable_sort(commonest_first, {},
                             [](const dependence* each) { return std::pair(each->seen.kind, ~each->seen.count); });
    for (const dependence* const each : commonest_first) judge_dependence(*each);
    judge_ending();
    judge_coverage();
    withdraw_scratch_that_is_carried();

    std::ranges::stable_sort(result_.findings, std::greater(), &finding::calls_for);
    if (!result_.findings.empty()) result_.kind = result_.findings.front().calls_for;
    return std::move(result_);
  }

 private:
  /// One finding of a kind suffices for a variable.
  void add(finding found) {
    const auto is_alike = [&found](const finding& other) {
      return other.calls_for == found.calls_for && other.variable == found.variable &&
             other.operation == found.operation;
    };
    if (std::ranges::none_of(result_.findings, is_alike)) result_.findings.push_back(std::move(found));
  }

  /// The text's arguments are the variable, the first place, the second, the operation, and both places.
  void add(verdict calls_for, const site& earlier, const site& later, const std::string& op, std::string_view text) {
    const std::string variable = variable_at(earlier, later);
    const std::string first = as_place(earlier.place);
    const std::string second = as_place(later.place);
    const std::string both = first == second ? first : first + " and " + second;
    add({calls_for, variable, op, earlier.place, later.place,
         fmt::format(fmt::runtime(text), as_name(variable), first, second, op, both)});
  }

  void add(verdict calls_for, const dependence& between, const std::string& op, std::string_view text) {
    add(calls_for, between.earlier, between.later, op, text);
  }

  void judge_scalar(const carried_scalar& scalar) {
    if (scalar.role == "carried") {
      add(verdict::sequential, scalar.write, scalar.read, "",
          "{0} is set at {1}, and the next iteration uses it at {2}");
    } else if (scalar.role == "last") {
      add(verdict::reduction, scalar.write, scalar.write, "last",
          "{0} keeps the value that was last set at {1}: reduce it with its index");
    } else {
      add(verdict::reduction, scalar.write, scalar.read, scalar.role, "{0} is a reduction by {3} at {1}");
    }
  }

  void judge_dependence(const dependence& between) {
    switch (between.seen.kind) {
      case dependence_kind::read_after_write_across_gap:
        if (loop_.traced.whole_pairs > 0) return;  // Whole iterations would show it for certain.
        return add(verdict::sequential, between, "",
                   "{0} is written at {1}, and a later iteration reads it at {2}, as far as bursts show");
      case dependence_kind::read_after_write:
        return add(verdict::sequential, between, "", "{0} is written at {1}, and a later iteration reads it at {2}");
      case dependence_kind::write_after_read:
        return add(verdict::sequential, between, "", "{0} is read at {1}, and a later iteration overwrites it at {2}");
      case dependence_kind::write_after_write:
      case dependence_kind::constant_after_constant:
        return judge_rewriting(between);
      case dependence_kind::update_after_update:
        return judge_update(between);
      case dependence_kind::ordered_calls:
        return add(verdict::sequential, between, "",
                   std::string("{0} at {2} and the call before it, at {1}, ") + what_calls_share(between.seen.callee));
      case dependence_kind::unseen_call:
        return add(verdict::unknown, between, "",
                   "it calls {0} at {2}, which ferry-cc did not build, so what that writes is unseen");
    }
  }

  [[nodiscard]] data_use_record use_in(const dependence& between) const {
    const auto found = loop_.data.find(between.object);
    return found != loop_.data.end() ? found->second.seen : data_use_record{};
  }

  static double written_per_entry(const data_use_record& use) { return ratio(use.written, use.entries); }

  /// Whether each iteration comes back to about all the bytes that the loop writes.
  [[nodiscard]] bool is_revisited_whole(const data_use_record& use, std::uint64_t revisited) const {
    const double iterations = ratio(loop_.traced.whole_pairs * use.entries, loop_.traced.traced_entries);
    return ratio(revisited, iterations) >= 0.9 * written_per_entry(use);
  }

  [[nodiscard]] bool is_one_value(const dependence& between) const {
    if (between.seen.varies) return false;
    return written_per_entry(use_in(between)) <= largest_scalar ||
           2 * between.seen.count > loop_.traced.whole_pairs + 2 * loop_.traced.traced_entries;
  }

  void add_copy_per_thread(const dependence& between) {
    const auto is_same_variable = [&](const auto& copy) { return copy == between.later.name; };
    if (std::ranges::any_of(copied_, is_same_variable)) return;
    copied_.push_back(between.later.name);
    result_.bytes_per_thread += written_per_entry(use_in(between));
  }

  void judge_update(const dependence& between) {
    const data_use_record use = use_in(between);
    const operation op = between.seen.op;
    const bool is_reducible = op < operation::claim_slot;
    // A sweep that overlaps the last iteration's also comes back to much, but it writes more that is new.
    const bool is_one_array =
        is_revisited_whole(use, use.updated_again) && ratio(use.updated_again, use.written) >= 0.9;
    if (is_reducible && (is_one_value(between) || is_one_array)) {
      if (between.seen.varies) add_copy_per_thread(between);
      return add(verdict::reduction, between, name_of(op), "{0} is a reduction by {3} at {4}");
    }
    result_.atomics_per_iteration += ratio(between.seen.count, loop_.traced.traced_iterations);
    if (op == operation::claim_slot) {
      add(verdict::atomic, between, name_of(op),
          "{0} hands out places at {4}: increment it atomically, if their order is free");
    } else if (op == operation::fill_cache) {
      add(verdict::atomic, between, name_of(op),
          "{0} is filled on first use at {4}: fill it beforehand, or store atomically");
    } else if (op == operation::exchange) {
      add(verdict::atomic, between, name_of(op), "{0} is accessed atomically at {4}");
    } else {
      add(verdict::atomic, between, name_of(op),
          "iterations update the same elements of {0} by {3} at {4}: use ferry::atomic_ref, colours or a gather");
    }
  }

  void judge_rewriting(const dependence& between) {
    const data_use_record use = use_in(between);
    const bool is_used_between = 2 * use.rewritten_after_use >= use.rewritten && 2 * use.rewritten >= use.written;
    const bool is_small_scratch = written_per_entry(use) <= largest_scratch && is_revisited_whole(use, use.rewritten);
    if (is_used_between || is_small_scratch) {
      result_.private_objects.insert(between.object);
      add_copy_per_thread(between);
      add(verdict::parallel, between, "private",
          "{0} is scratch space, written at {1} and again at {2}: give each iteration its own");
    } else if (is_one_value(between)) {
      add(verdict::reduction, between, "last",
          "{0} keeps the value that was last set at {4}: reduce it with its index");
    } else if (between.seen.kind == dependence_kind::constant_after_constant) {
      add(verdict::atomic, between, "store",
          "iterations store the same value to the same elements of {0} at {2}: store atomically");
    } else {
      add(verdict::sequential, between, "", "{0} is written at {1}, and a later iteration overwrites it at {2}");
    }
  }

  void withdraw_scratch_that_is_carried() {
    std::set<std::string> carried;
    for (const finding& each : result_.findings) {
      if (each.calls_for == verdict::sequential) carried.insert(each.variable);
    }
    std::erase_if(result_.findings,
                  [&](const finding& each) { return each.operation == "private" && carried.contains(each.variable); });
    for (const dependence& each : loop_.dependences) {
      if (carried.contains(variable_at(each.earlier, each.later))) result_.private_objects.erase(each.object);
    }
  }

  void judge_ending() {
    const source_line& exit = loop_.early_exit;
    if (!loop_.is_counted) {
      add({verdict::sequential, "", "", exit, exit,
           fmt::format("nobody knows its trip count beforehand: the test at {} decides", as_place(exit))});
    } else if (loop_.counted.early_exits > 0) {
      add({verdict::sequential, "", "", exit, exit,
           fmt::format("{} of its {} entries ended early, as at {}", loop_.counted.early_exits, loop_.counted.entries,
                       as_place(exit))});
    }
  }

  void judge_coverage() {
    const auto is_sequential = [](const finding& each) { return each.calls_for == verdict::sequential; };
    if (loop_.traced.whole_pairs > 0 || std::ranges::any_of(result_.findings, is_sequential)) return;
    const char* why = "no two successive iterations were traced whole; try --full";
    if (loop_.counted.iterations <= loop_.counted.entries && loop_.traced.most_trips <= 1)
      why = "it never repeated on this input";
    if (loop_.counted.entries == 0) why = "it ran only while the program was timed";
    add({verdict::unknown, "", "", loop_.place, loop_.place, why});
  }

  const program_loop& loop_;
  judgement result_;
  std::vector<std::string> copied_;
};

}  // namespace

const char* name_of(verdict which) {
  constexpr std::array names{"parallel", "reduction", "atomic", "unknown", "sequential"};
  return names.at(static_cast<std::size_t>(which));
}

judgement judge(const program_loop& loop) { return loop_judge(loop).judge(); }

std::string as_name(const std::string& variable) {
  constexpr std::size_t longest = 40;
  const std::size_t first_dot = variable.find('.');
  if (variable.size() <= longest || first_dot == std::string::npos) return variable;
  const std::size_t room = longest - std::min(first_dot, longest - 1);
  const std::size_t tail = std::min(variable.find('.', variable.size() - room), variable.rfind('.'));
  return tail <= first_dot ? variable : variable.substr(0, first_dot) + ".." + variable.substr(tail);
}

std::string as_place(const source_line& place) {
  if (place.file.empty()) return "an unknown line";
  return fmt::format("{}:{}", std::filesystem::path(place.file).filename().string(), place.line);
}

}  // namespace advisor
