// What is known of the functions of the C and C++ libraries, which have no traced copies.
#pragma once

#include "contract.hpp"

#include <llvm/IR/InstrTypes.h>

namespace advisor {

callee_kind kind_of_callee(const llvm::CallBase& call);

/// A function of <math.h>, as a call or as an intrinsic. It returns what it costs in operations, or 0 for any other.
unsigned cost_as_mathematics(const llvm::CallBase& call);

/// Whether it cannot run a traced copy, nor write to the program's memory unless as `memcpy` or `memset`.
bool is_leaf(const llvm::CallBase& call);

/// The arguments whose product is the size of the block that it returns. None if it allocates nothing.
llvm::SmallVector<llvm::Value*, 2> allocated_size(const llvm::CallBase& call);

/// What a function of <math.h> stores through each of its pointers, as `sincos` does. Null for any other.
llvm::Type* type_of_outputs(const llvm::CallBase& call);

bool releases_first_argument(const llvm::CallBase& call);

llvm::StringRef name_of_callee(const llvm::CallBase& call);

}  // namespace advisor
