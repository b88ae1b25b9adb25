// Places and functions as the user wrote them, from the debug information.
#pragma once

#include <llvm/IR/DebugInfoMetadata.h>

#include <string>

namespace advisor {

/// Absolute, with no "..".
std::string path_of(const llvm::DIFile* file);

/// Whether it belongs to the compiler or to the system's packages.
bool is_system_file(const llvm::DIFile* file);

/// The place itself or, for code inlined from a system header, the user's call of it. Null if there is none.
const llvm::DILocation* users_place(const llvm::DILocation* place);

/// With its class, but no namespace, template argument or parameter.
std::string short_name_of(const llvm::DISubprogram& function);

/// As the debug information of the binary has it.
llvm::StringRef symbol_of(const llvm::DISubprogram& function);

}  // namespace advisor
