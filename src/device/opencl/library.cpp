#include "device/opencl/library.hpp"

#include "base/text.hpp"

#include <map>

namespace ferry::detail {

std::string describe_opencl_error(cl_int code) {
#define FERRY_NAMED(name) {name, #name}
  const std::map<cl_int, const char*> names{
      FERRY_NAMED(CL_DEVICE_NOT_AVAILABLE),
      FERRY_NAMED(CL_COMPILER_NOT_AVAILABLE),
      FERRY_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      FERRY_NAMED(CL_OUT_OF_RESOURCES),
      FERRY_NAMED(CL_OUT_OF_HOST_MEMORY),
      FERRY_NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
      FERRY_NAMED(CL_INVALID_VALUE),
      FERRY_NAMED(CL_INVALID_COMMAND_QUEUE),
      FERRY_NAMED(CL_INVALID_BUILD_OPTIONS),
      FERRY_NAMED(CL_INVALID_ARG_VALUE),
      FERRY_NAMED(CL_INVALID_ARG_SIZE),
      FERRY_NAMED(CL_INVALID_KERNEL_ARGS),
      FERRY_NAMED(CL_INVALID_WORK_GROUP_SIZE),
      FERRY_NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
      FERRY_NAMED(CL_INVALID_OPERATION),
  };
#undef FERRY_NAMED
  const auto found = names.find(code);
  return found != names.end() ? found->second : concat("OpenCL error ", code);
}

const opencl_library& load_opencl() {
  static const opencl_library opencl;
  return opencl;
}

void check_opencl(cl_int code, std::string_view who, std::string_view doing) {
  if (code != CL_SUCCESS) throw make_error(who, " failed to ", doing, ": ", describe_opencl_error(code));
}

}  // namespace ferry::detail
