#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <optional>
#include <string>

namespace advisor {

/// Finds what the user calls a value or a place in memory, in one function after inlining. Of several names it takes
/// that of the outermost function, and there that of a variable which still holds the value, as after a swap.
class variable_names {
 public:
  variable_names(llvm::Function& function, const llvm::DominatorTree& dominators);

  /// Such as "mesh.nodes" for the address of `mesh.nodes[i].x`.
  std::string of_memory(const llvm::Value* address, const llvm::Instruction& where) const;

  std::string of_scalar(const llvm::PHINode& phi) const;

 private:
  static constexpr unsigned nameless = 1000;

  /// A variable, or a part of one, takes a value.
  using assignment = llvm::DbgVariableRecord;
  using assignments = llvm::SmallVector<const assignment*, 1>;

  /// A place within something that has a name and a type.
  struct place {
    std::string name{};
    const llvm::DIType* type = nullptr;
    std::int64_t offset = 0;
    unsigned depth = nameless;
    bool is_element = false;
  };

  place pointed_to_by(const llvm::Value* pointer, const llvm::Instruction& where, unsigned steps) const;
  place derive(const llvm::Value* pointer, const llvm::Instruction& where, unsigned steps) const;
  std::optional<place> declared_as(const llvm::Value* value, const llvm::Instruction& where) const;
  [[nodiscard]] bool precedes(const assignment& made, const llvm::Instruction& where) const;
  [[nodiscard]] bool holds_at(const assignment& made, const llvm::Instruction& where) const;
  static place member_at(place outer);
  static place target_of(const place& pointer);

  const llvm::DataLayout& layout_;
  const llvm::DominatorTree& dominators_;
  llvm::DenseMap<const llvm::Value*, assignments> by_value_;
  llvm::DenseMap<llvm::DebugVariable, assignments> by_variable_;  ///< Those of one block are in its order.
};

}  // namespace advisor
