// Joins a module's originals to their copies, and the module to the tracer.
#pragma once

#include "description.hpp"

#include <llvm/IR/Module.h>

namespace advisor {

/// Keeps the copies and the description through the optimiser, which sees no use for them.
void set_aside(llvm::Module& module, llvm::ArrayRef<llvm::Function*> copies, module_description description);

/// Call it after the optimiser, so that the code that is timed is what it would have been, but for one test on entry.
void attach_to_tracer(llvm::Module& module);

}  // namespace advisor
