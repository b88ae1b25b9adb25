// Makes the copies of a module's functions that are to be traced. The originals are left as they are, to be timed.
#pragma once

#include <llvm/IR/PassManager.h>

#include <vector>

namespace advisor {

inline constexpr llvm::StringLiteral copy_suffix = ".traced";

/// The copies call each other. Small callees are inlined and variables are in registers, since otherwise iterators and
/// accessors would look like dependences; but each loop is still as it was written.
std::vector<llvm::Function*> make_copies(llvm::Module& module, llvm::FunctionAnalysisManager& analyses);

bool is_copy(const llvm::Value* function);

}  // namespace advisor
