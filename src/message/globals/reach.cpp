#include "message/globals/reach.hpp"

#include "base/bits.hpp"
#include "message/globals/fingerprint.hpp"
#include "message/symbol_names.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>

namespace ferry::detail {
namespace {

using symbol_kind = program_symbol::kind;

#if defined(__aarch64__)
const architecture& native_architecture = aarch64_architecture;
#else
const architecture& native_architecture = x86_64_architecture;
#endif

std::span<const std::uint8_t> code_at(std::uintptr_t address, std::size_t size) {
  return {reinterpret_cast<const std::uint8_t*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

bool may_hold_user_code(std::string_view name) {
  const symbol_owner owner = owner_of_symbol(name);
  return owner == symbol_owner::user || (owner != symbol_owner::tool && is_template_instance(name));
}

bool is_handler(std::string_view name) {
  return name.starts_with("_ZN5ferry6detail") && name.find("5entryE") != std::string_view::npos;
}

}  // namespace

/// Follows first the code that runs where the callable does, and then the calls that it makes on other targets.
class reach_finder::walk {
 public:
  walk(reach_finder& finder, const entry_points& entries) : finder_(finder), image_(finder.image_), entries_(entries) {}

  reached_variables run() {
    for (const std::uintptr_t address : entries_.functions) add_function(finder_.callee_at(address).symbol);
    follow_all();
    is_elsewhere_ = true;
    for (const program_symbol* sent : std::exchange(sent_, {})) mention(sent);
    follow_all();
    for (const std::uintptr_t lock : locks_) found_.erase(lock);
    // Each process initialises such a static for itself, unless only a lambda in its function is called.
    std::erase_if(found_, [this](const auto& each) { return guards_.contains(image_.symbol_at(each.first)->guard); });
    return std::move(found_);
  }

 private:
  /// What is only possibly called comes last, when it is known which calls the code sends or makes indirectly.
  void follow_all() {
    for (;;) {
      if (!functions_.empty()) {
        follow_function(*take_last(functions_));
      } else if (!pointed_to_.empty()) {
        const program_symbol& function = *take_last(pointed_to_);
        if (is_sent(function)) {
          sent_.push_back(&function);
        } else {
          add_function(&function);
        }
      } else if (calls_indirectly_ && !classes_.empty()) {
        follow_class(*take_last(classes_));
      } else {
        return;
      }
    }
  }

  void add_function(const program_symbol* function) {
    if (function == nullptr || function->what != symbol_kind::function || !seen_.insert(function).second) return;
    if (may_hold_user_code(function->name)) functions_.push_back(function);
  }

  void follow_function(const program_symbol& function) {
    const function_summary& summary = finder_.summary_of(function);
    // What ferry calls through a pointer is among the entry points, unless a lambda is inlined there.
    const bool has_pointers = entries_.functions.size() + entries_.virtual_slots.size() > 1;
    if (!has_pointers || owner_of_symbol(function.name) != symbol_owner::ferry)
      calls_indirectly_ |= summary.calls_indirectly;
    for (const program_symbol* called : summary.called) add_function(called);
    for (const program_symbol* mentioned : summary.mentioned) mention(mentioned);
    for (const auto& [variable, use] : summary.variables) add_variable(*variable, use);
    locks_.insert(locks_.end(), summary.locks.begin(), summary.locks.end());
  }

  void add_variable(const program_symbol& variable, std::uint8_t use) {
    std::uint8_t& noted = found_[variable.address];
    if (!is_elsewhere_) noted |= use;
    if (use != variable_use::stores && seen_.insert(&variable).second) follow_pointers_in(variable);
  }

  void mention(const program_symbol* symbol) {
    if (symbol == nullptr) return;
    if (symbol->what == symbol_kind::other) {
      guards_.insert(symbol->address);
      return;
    }
    if (symbol->what == symbol_kind::variable) return add_variable(*symbol, variable_use::escapes);
    if (symbol->what == symbol_kind::function) {
      if (!seen_.contains(symbol)) pointed_to_.push_back(symbol);
      return;
    }
    const std::string_view name = symbol->name;
    // A collective passes itself on, which says nothing of what its function sends.
    if (symbol->address == entries_.handler && name.find("9tree_node") != std::string_view::npos) return;
    if (is_handler(name) && !is_elsewhere_) {
      if (std::find(sent_.begin(), sent_.end(), symbol) != sent_.end()) return;
      sent_.push_back(symbol);
      handler_names_ += readable_name(name);
    } else if (seen_.insert(symbol).second) {
      follow_constant(*symbol);
    }
  }

  void follow_constant(const program_symbol& constant) {
    const std::string_view name = constant.name;
    const bool is_users = owner_of_symbol(name) == symbol_owner::user;
    if (name.starts_with("_ZTI")) {
      if (is_users) follow_type(constant);
    } else if (name.starts_with("_ZTV") && is_users) {
      classes_.push_back(&constant);
    } else if (!name.starts_with("_ZTS") && may_hold_user_code(name)) {
      follow_pointers_in(constant);
    }
  }

  /// The handler of a method names the class of its remote object in this way alone.
  void follow_type(const program_symbol& type_info) {
    const auto [known, is_new] = finder_.virtual_tables_.try_emplace(&type_info);
    if (is_new) known->second = image_.virtual_table_for(type_info);
    const program_symbol* const table = known->second;
    if (table == nullptr) return;
    std::uintptr_t first_slot = table->address;
    while (peek_word(first_slot) != type_info.address) first_slot += sizeof(std::uintptr_t);
    first_slot += sizeof(std::uintptr_t);
    for (const std::uintptr_t slot : entries_.virtual_slots) {
      if (first_slot + slot >= table->address + table->size) continue;
      add_function(finder_.callee_at(peek_word(first_slot + slot)).symbol);
    }
    mention(table);
  }

  void follow_class(const program_symbol& table) {
    for (std::size_t offset = 0; offset + sizeof(std::uintptr_t) <= table.size; offset += sizeof(std::uintptr_t)) {
      add_function(finder_.callee_at(peek_word(table.address + offset)).symbol);
    }
  }

  void follow_pointers_in(const program_symbol& object) {
    constexpr std::size_t most_bytes = 4096;
    if (object.address % sizeof(std::uintptr_t) != 0) return;
    const std::size_t size = std::min(object.size, most_bytes);
    for (std::size_t offset = 0; offset + sizeof(std::uintptr_t) <= size; offset += sizeof(std::uintptr_t)) {
      const std::uintptr_t word = peek_word(object.address + offset);
      const program_symbol* const pointee = image_.symbol_at(word);
      if (pointee == nullptr || pointee == &object) continue;
      // At fixed addresses, a number may look like a pointer.
      const bool is_sure = pointee->what == symbol_kind::constant || image_.lowest_literal(word) == 0;
      if (is_sure || pointee->address == word) mention(pointee);
    }
  }

  /// Whether the code makes a call on another target through a pointer of this function's type.
  [[nodiscard]] bool is_sent(const program_symbol& function) const {
    if (is_elsewhere_ || handler_names_.empty() || owner_of_symbol(function.name) != symbol_owner::user) return false;
    const std::string_view name = function.name;
    if (name.find("omp_") != std::string_view::npos && name.find('.') != std::string_view::npos) return false;
    const std::string parameters = parameter_list_of(name);
    return handler_names_.find("*)" + (parameters.empty() ? "(" : parameters)) != std::string::npos;
  }

  reach_finder& finder_;
  program_image& image_;
  const entry_points& entries_;
  reached_variables found_;
  std::unordered_set<const program_symbol*> seen_;
  std::vector<const program_symbol*> functions_;
  std::vector<const program_symbol*> pointed_to_;
  std::vector<const program_symbol*> classes_;  ///< Virtual tables.
  std::vector<const program_symbol*> sent_;     ///< Handlers and functions.
  std::vector<std::uintptr_t> locks_;
  std::unordered_set<std::uintptr_t> guards_;  ///< And other objects that are not the user's.
  std::string handler_names_;
  bool calls_indirectly_ = false;
  bool is_elsewhere_ = false;
};

reached_variables reach_finder::find(const entry_points& entries) { return walk(*this, entries).run(); }

reach_finder::callee reach_finder::callee_at(std::uintptr_t address) {
  if (!image_.is_stub(address)) {
    const program_symbol* const symbol = image_.symbol_at(address);
    return {symbol, symbol != nullptr ? symbol->name : ""};
  }
  const auto [known, is_new] = stubs_.try_emplace(address);
  if (!is_new) return known->second;
  // The slot itself may not be bound yet.
  constexpr std::size_t stub_size = 16;
  const function_code stub{code_at(address, stub_size), address, 0, [](std::uintptr_t) { return std::uintptr_t{0}; }};
  for (const code_reference& reference : find_references(native_architecture, stub).references) {
    if (reference.how != code_reference::kind::load) continue;
    const char* const name = image_.import_at(reference.address);
    auto bound = reinterpret_cast<std::uintptr_t>(*name != '\0' ? dlsym(RTLD_DEFAULT, name) : nullptr);
    if (image_.is_stub(bound)) bound = image_.read_slot(reference.address);
    known->second = {image_.symbol_at(bound), name};
    break;
  }
  return known->second;
}

const program_symbol* reach_finder::subject_of(const code_reference& reference) {
  const program_symbol* const holder = callee_at(reference.address).symbol;
  if (reference.is_indexed && (holder == nullptr || holder->size <= sizeof(double))) {
    // `table[i - 1]` counts from before its array.
    const program_symbol* const next = image_.symbol_at(reference.address + sizeof(double));
    if (next != nullptr && next->size > sizeof(double) && reference.address < next->address) return next;
  }
  if (holder == nullptr || holder->what == symbol_kind::constant || image_.is_stub(reference.address)) return holder;
  const bool must_be_start = reference.is_literal || holder->what == symbol_kind::function;
  return !must_be_start || holder->address == reference.address ? holder : nullptr;
}

void reach_finder::note_escape(function_summary& summary, const program_symbol& variable,
                               const code_reference& reference, const std::vector<code_reference>& others) {
  const std::string_view passed_to = callee_at(reference.callee).name;
  constexpr std::size_t largest_lock = 64;
  if (variable.size <= largest_lock && reference.address == variable.address && synchronises(passed_to)) {
    summary.locks.push_back(variable.address);
  }
  // The end of one array is the start of whatever lies behind it.
  const program_symbol* const before = image_.symbol_at(reference.address - 1);
  const bool may_be_bound = !reference.is_first_argument && !reference.is_indexed && before != nullptr &&
                            before != &variable && before->size > sizeof(double) &&
                            (passed_to.empty() || owner_of_symbol(passed_to) == symbol_owner::standard);
  const bool is_bound = may_be_bound && std::any_of(others.begin(), others.end(), [before](const code_reference& each) {
                          return each.address == before->address;
                        });
  if ((is_bound || reference.is_leftover) && !summary.variables.contains(&variable)) return;
  if (reference.is_leftover && reference.is_returned && variable.size <= sizeof(double)) return;
  std::uint8_t& use = summary.variables[&variable];
  if (reference.is_first_argument && overwrites_its_object(passed_to)) {
    use |= variable_use::stores;
  } else {
    use |= only_reads_argument(passed_to, reference.is_first_argument) ? variable_use::loads : variable_use::escapes;
  }
}

const reach_finder::function_summary& reach_finder::summary_of(const program_symbol& function) {
  const auto [known, is_new] = summaries_.try_emplace(&function);
  function_summary& summary = known->second;
  if (!is_new) return summary;

  const function_code code{code_at(function.address, function.size), function.address,
                           image_.lowest_literal(function.address),
                           [this](std::uintptr_t slot) { return image_.read_slot(slot); }};
  const function_references found = find_references(native_architecture, code);
  summary.calls_indirectly = found.calls_indirectly;
  using kind = code_reference::kind;
  for (const code_reference& reference : found.references) {
    if (reference.how == kind::call) {
      summary.called.push_back(callee_at(reference.address).symbol);
      continue;
    }
    const program_symbol* const subject = subject_of(reference);
    if (subject == nullptr) continue;
    if (subject->what != symbol_kind::variable) {
      summary.mentioned.push_back(subject);
    } else if (reference.how == kind::escape) {
      note_escape(summary, *subject, reference, found.references);
    } else if (reference.how == kind::update) {
      summary.variables[subject] |= variable_use::stores | variable_use::updates;
    } else {
      summary.variables[subject] |= reference.how == kind::load ? variable_use::loads : variable_use::stores;
    }
  }
  return summary;
}

}  // namespace ferry::detail
