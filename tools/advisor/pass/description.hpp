#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/JSON.h>

namespace advisor {

/// What a module says of itself: a line of JSON, and then the bytes of its texts, since a path need not be UTF-8.
/// The JSON has `text_sizes`, `loops`, and `sites` as one array of name, file and line, where the first two are indices
/// of texts.
class module_description {
 public:
  /// Returns its number within the module.
  std::uint32_t add_site(llvm::StringRef name, const llvm::DILocation* place);
  std::uint32_t add_loop(llvm::json::Object loop);

  /// Its index.
  std::uint32_t add_text(llvm::StringRef text);

  [[nodiscard]] std::uint32_t site_count() const { return static_cast<std::uint32_t>(sites_.size() / 3); }
  [[nodiscard]] std::uint32_t loop_count() const { return static_cast<std::uint32_t>(loops_.size()); }
  std::string serialize() &&;

 private:
  std::string texts_;
  llvm::json::Array text_sizes_;
  llvm::json::Array loops_;
  llvm::json::Array sites_;
  llvm::StringMap<std::uint32_t> indices_;
};

}  // namespace advisor
