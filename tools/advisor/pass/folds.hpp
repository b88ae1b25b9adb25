// Recognises a value that is only ever combined with others by one associative and commutative operation.
#pragma once

#include "contract.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

#include <functional>
#include <optional>

namespace advisor {

/// A first value, and all that is computed from it within some part of a function.
struct fold {
  llvm::SmallSetVector<const llvm::Value*, 8> values;
  operation op = operation::none;  ///< Stays so if it is only ever replaced.
  bool is_replaced = false;        ///< Whether it may give way to an unrelated value, other than a new extreme.
  llvm::SmallVector<const llvm::StoreInst*, 2> stores;  ///< Of its values, or of a new extreme that it lost to.

  /// The first instruction that uses a value in some other way. If there is one, the rest says little.
  const llvm::Instruction* other_use = nullptr;
};

fold follow_fold(const llvm::Value& first, const std::function<bool(const llvm::Instruction&)>& is_within);

/// By how they are computed, so it may miss that memory has changed between two loads.
bool is_same_value(const llvm::Value* one, const llvm::Value* other, unsigned depth = 0);

}  // namespace advisor
