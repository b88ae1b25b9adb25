// A graph's history in the language of Graphviz.
#include "base/text.hpp"
#include "task/owner/graph_state.hpp"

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

std::string graph_state::dot() const {
  if (!settings_.keep_history) {
    throw make_error(
        "dot() needs the tasks that are over. Make the graph with: graph(targets(), {.keep_history = true})");
  }
  std::string text = "digraph tasks {\n  node [shape=box];\n";
  std::map<std::uint64_t, std::size_t> nodes;
  for (const auto& [serial, task] : history_) {
    const std::size_t node = nodes.emplace(serial, nodes.size() + 1).first->second;
    text += concat("  t", node, " [label=\"", as_dot_text(task.name), task.fate.empty() ? "" : "\\n", task.fate, "\"",
                   task.fate == "failed" ? ", color=red" : "", "];\n");
    for (const std::uint64_t earlier : task.after) text += concat("  t", nodes.at(earlier), " -> t", node, ";\n");
  }
  return text + "}\n";
}

}  // namespace ferry::detail
