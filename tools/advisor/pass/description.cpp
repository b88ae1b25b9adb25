#include "description.hpp"

#include "source.hpp"

namespace advisor {
namespace {

/// The line that uses `+=` says more than a line of `operator+=`.
bool is_in_an_operator(const llvm::DILocation& place) {
  llvm::StringRef name = place.getScope()->getSubprogram()->getName();
  return name.consume_front("operator") && !name.empty() && llvm::StringRef("+-*/%&|^<>=![").contains(name.front());
}

}  // namespace

std::uint32_t module_description::add_site(llvm::StringRef name, const llvm::DILocation* place) {
  for (const llvm::DILocation* users = users_place(place); users != nullptr;
       users = users_place(users->getInlinedAt())) {
    place = users;
    if (!is_in_an_operator(*users)) break;
  }
  sites_.push_back(add_text(name));
  sites_.push_back(add_text(place != nullptr ? path_of(place->getFile()) : ""));
  sites_.push_back(place != nullptr ? place->getLine() : 0);
  return site_count() - 1;
}

std::uint32_t module_description::add_loop(llvm::json::Object loop) {
  loops_.push_back(std::move(loop));
  return loop_count() - 1;
}

/// JSON is UTF-8 and a path need not be, so each byte of a text is stored as the character with its number.
std::uint32_t module_description::add_text(llvm::StringRef text) {
  const auto [index, is_new] = indices_.try_emplace(text, texts_.size());
  if (!is_new) return index->second;
  std::string characters;
  for (const unsigned char byte : text.bytes()) {
    if (byte >= 0x80) characters += static_cast<char>(0xc0U | byte >> 6U);
    characters += static_cast<char>(byte >= 0x80 ? byte & 0xbfU : byte);
  }
  texts_.push_back(std::move(characters));
  return index->second;
}

std::string module_description::as_json() && {
  std::string text;
  llvm::raw_string_ostream(text) << llvm::json::Value(
      llvm::json::Object{{"texts", std::move(texts_)}, {"loops", std::move(loops_)}, {"sites", std::move(sites_)}});
  return text;
}

}  // namespace advisor
