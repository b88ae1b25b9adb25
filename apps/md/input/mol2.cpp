#include "input/formats.hpp"

namespace md {
namespace {

class mol2_source final : public record_source {
 public:
  explicit mol2_source(line_reader& lines) : lines_(lines) {}

  std::optional<record> next() override {
    while (continues()) lines_.take();
    record found;
    found.format = notation::mol2;
    found.line = lines_.line_number();
    if (!lines_.take()) return std::nullopt;
    found.text = std::string(mol2_start) + '\n';
    if (continues()) found.name = trimmed(*lines_.peek());
    while (continues()) found.text += *lines_.take() + '\n';
    return found;
  }

 private:
  bool continues() { return lines_.peek() != nullptr && trimmed(*lines_.peek()) != mol2_start; }

  line_reader& lines_;
};

}  // namespace

std::unique_ptr<record_source> read_mol2(line_reader& lines) { return std::make_unique<mol2_source>(lines); }

}  // namespace md
