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

std::uint32_t module_description::add_text(llvm::StringRef text) {
  const auto [index, is_new] = indices_.try_emplace(text, text_sizes_.size());
  if (is_new) {
    text_sizes_.push_back(text.size());
    texts_ += text;
  }
  return index->second;
}

std::string module_description::serialize() && {
  llvm::json::Object head{
      {"text_sizes", std::move(text_sizes_)}, {"loops", std::move(loops_)}, {"sites", std::move(sites_)}};
  std::string whole;
  llvm::raw_string_ostream(whole) << llvm::json::Value(std::move(head)) << '\n' << texts_;
  return whole;
}

}  // namespace advisor
