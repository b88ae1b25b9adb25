#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>

#include <optional>
#include <string>

namespace advisor {

/// Finds what the user calls a value or a place in memory, in one function after inlining. Of several names it takes
/// that of the outermost function.
class variable_names {
 public:
  explicit variable_names(llvm::Function& function);

  /// Such as "mesh.nodes" for the address of `mesh.nodes[i].x`.
  std::string of_memory(const llvm::Value* address) const;

  std::string of_scalar(const llvm::PHINode& phi) const;

 private:
  static constexpr unsigned nameless = 1000;

  struct variable {
    const llvm::DILocalVariable* declared;
    std::uint64_t offset;  ///< Of the part that the value is.
    unsigned depth;        ///< Of inlining.
    bool is_address;       ///< Whether the value is where the variable lies, rather than what it holds.
  };

  /// A place within something that has a name and a type.
  struct place {
    std::string name{};
    const llvm::DIType* type = nullptr;
    std::int64_t offset = 0;
    unsigned depth = nameless;
    bool is_element = false;
  };

  place pointed_to_by(const llvm::Value* pointer, unsigned steps) const;
  place derive(const llvm::Value* pointer, unsigned steps) const;
  std::optional<place> declared_as(const llvm::Value* value) const;
  static place member_at(place outer);
  static place target_of(const place& pointer);

  const llvm::DataLayout& layout_;
  llvm::DenseMap<const llvm::Value*, variable> variables_;
};

}  // namespace advisor
