// Keeps track of the loops that the user wrote, through inlining and simplification, by a call in each one's header.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>

#include <vector>

namespace advisor {

struct source_loop {
  llvm::Loop* loop;
  llvm::CallInst* marker;
  const llvm::DILocation* start;  ///< For a standard algorithm, both are the place of its call.
  const llvm::DILocation* end;
  unsigned line;     ///< That of the `for`, where `start` is an OpenMP directive.
  unsigned ordinal;  ///< Among the loops of one use of a macro, which all start in the same place.
};

/// Call it on the code as clang made it.
void mark_source_loops(llvm::Function& function);

bool is_loop_marker(const llvm::Instruction& instruction);

/// Outer loops first. Of the loops in system headers it gives only those of algorithms such as `std::transform`.
std::vector<source_loop> find_source_loops(llvm::LoopInfo& loops);

void remove_loop_markers(llvm::Module& module);

}  // namespace advisor
