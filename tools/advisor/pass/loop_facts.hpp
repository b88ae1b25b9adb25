// What a loop's code shows without running it: the variables that it carries in registers, and how it ends.
#pragma once

#include "description.hpp"
#include "names.hpp"
#include "source_loops.hpp"

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Dominators.h>

namespace advisor {

struct loop_exit {
  llvm::Instruction* branch;
  unsigned successor;
  bool is_before_body;  ///< Then the iteration that takes it does not count.
  bool is_early;        ///< It depends on what the loop computes or reads, so nobody knows beforehand when it comes.
};

/// Leaves out those by an exception.
std::vector<loop_exit> exits_of(const llvm::Loop& loop, llvm::ScalarEvolution& evolution,
                                const llvm::DominatorTree& dominators);

/// Adds the loop to the description, and returns its number.
std::uint32_t describe_loop(const source_loop& written, const std::vector<loop_exit>& exits,
                            llvm::ScalarEvolution& evolution, const variable_names& names,
                            module_description& description);

}  // namespace advisor
