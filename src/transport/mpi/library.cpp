#include "transport/mpi/library.hpp"

#include "base/text.hpp"

#include <dlfcn.h>

#include <array>

namespace ferry::detail {
namespace {

#ifdef OPEN_MPI
constexpr bool built_for_open_mpi = true;
#else
constexpr bool built_for_open_mpi = false;
#endif

void* find_symbol(const char* name) {
  void* symbol = dlsym(RTLD_DEFAULT, name);
  if (symbol == nullptr) throw make_error("the MPI library lacks ", name, ". ferry needs MPI 3 or later");
  return symbol;
}

void open_library() {
  if (dlsym(RTLD_DEFAULT, "MPI_Init_thread") != nullptr) return;
  // The bare name is for a machine that keeps the same MPI elsewhere. MPI's own plug-ins need the symbols global.
  const std::string bare_name(base_name(FERRY_MPI_LIBRARY));
  for (const char* name : {FERRY_MPI_LIBRARY, bare_name.c_str()}) {
    if (dlopen(name, RTLD_LAZY | RTLD_GLOBAL) != nullptr) return;
  }
  throw make_error("cannot load MPI: ", dlerror(), ". ferry was built with ", FERRY_MPI_LIBRARY,
                   "; put that library's folder in LD_LIBRARY_PATH");
}

void check_make() {
  const bool is_open_mpi = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") != nullptr;
  if (is_open_mpi == built_for_open_mpi) return;
  throw make_error("the program uses another make of MPI than ferry was built with, ", FERRY_MPI_LIBRARY,
                   ". Build both with the same one");
}

#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) static_cast<type>(find_symbol(#global))
#endif

mpi_library load() {
  open_library();
  check_make();
  mpi_library mpi;
#define FERRY_FIND(name) mpi.name = reinterpret_cast<decltype(mpi.name)>(find_symbol("MPI_" #name));
  FERRY_MPI_FUNCTIONS(FERRY_FIND)
#undef FERRY_FIND
  mpi.world = MPI_COMM_WORLD;
  mpi.no_communicator = MPI_COMM_NULL;
  mpi.byte = MPI_BYTE;
  mpi.errors_return = MPI_ERRORS_RETURN;
  return mpi;
}

}  // namespace

void mpi_library::check(int code, const char* doing) const {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  Error_string(code, text.data(), &length);
  throw make_error("MPI failed while ", doing, ": ", text.data());
}

const mpi_library& load_mpi() {
  static const mpi_library library = load();
  return library;
}

}  // namespace ferry::detail
