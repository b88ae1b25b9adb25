#include "task/owner/history.hpp"

#include "base/text.hpp"

namespace ferry::detail {
namespace {

/// Graphviz gives meaning to backslashes and to HTML entities, even between quotes.
std::string as_dot_text(std::string_view text) {
  std::string escaped;
  for (const char each : as_valid_utf8(text)) {
    if (each == '"' || each == '\\') escaped += '\\';
    escaped += static_cast<unsigned char>(each) < ' ' ? ' ' : each;
    if (each == '&') escaped += "amp;";
  }
  return escaped;
}

}  // namespace

std::string as_dot(const graph_history& tasks) {
  std::string text = "digraph tasks {\n  node [shape=box];\n";
  std::map<std::uint64_t, std::size_t> numbers;
  for (const auto& [serial, task] : tasks) {
    const std::size_t number = numbers.emplace(serial, numbers.size() + 1).first->second;
    text += concat("  t", number, " [label=\"", as_dot_text(task.name), task.fate.empty() ? "" : "\\n", task.fate, "\"",
                   task.has_failed ? ", color=red" : "", "];\n");
    for (const std::uint64_t earlier : task.after) text += concat("  t", numbers.at(earlier), " -> t", number, ";\n");
  }
  return text + "}\n";
}

}  // namespace ferry::detail
