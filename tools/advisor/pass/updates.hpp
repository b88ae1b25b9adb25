// Finds the loads and stores that together update memory in a way whose order does not matter.
#pragma once

#include "contract.hpp"

#include <llvm/IR/Dominators.h>

namespace advisor {

struct memory_updates {
  llvm::DenseMap<const llvm::Instruction*, operation> loads;  ///< Each is traced as the whole update.
  llvm::DenseSet<const llvm::Instruction*> parts;             ///< These are then not traced.
};

memory_updates find_updates(llvm::Function& function, const llvm::DominatorTree& dominators);

/// Of an instruction that is atomic already.
operation operation_of_atomic(const llvm::Instruction& instruction);

}  // namespace advisor
