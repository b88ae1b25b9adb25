#include "device/opencl/library.hpp"

#include "base/signals.hpp"
#include "base/text.hpp"

#include <CL/cl_ext.h>

#include <array>
#include <map>

namespace ferry::detail {
namespace {

/// For the functions that give a count first, and then that many handles.
template <class Handle, class Query, class... Subjects>
std::vector<Handle> list_handles(Query query, Subjects... subjects) {
  cl_uint count = 0;
  if (query(subjects..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  if (query(subjects..., count, handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

std::string device_text(cl_device_id device, cl_device_info what) {
  return opencl_text(load_opencl().clGetDeviceInfo, device, what);
}

/// Without a UUID, like devices are told apart by their place on their platform.
std::string identity_of(cl_device_id device, std::size_t place) {
  const std::string model = concat(device_text(device, CL_DEVICE_VERSION), " ", device_text(device, CL_DEVICE_NAME));
  using uuid = std::array<char, CL_UUID_SIZE_KHR>;
  const bool has_uuid = device_text(device, CL_DEVICE_EXTENSIONS).find("cl_khr_device_uuid") != std::string::npos;
  const uuid bytes = has_uuid ? device_value<uuid>(device, CL_DEVICE_UUID_KHR) : uuid{};
  return bytes != uuid{} ? model + std::string(bytes.data(), bytes.size()) : concat(model, " ", place);
}

void add_device(opencl_device_list& list, cl_device_id device, std::size_t place) {
  const std::string name = device_text(device, CL_DEVICE_NAME);
  const auto sharing = device_value<cl_device_svm_capabilities>(device, CL_DEVICE_SVM_CAPABILITIES);
  if ((sharing & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) == 0) {
    std::string& obstacle = list.survey.obstacle;
    obstacle += concat(obstacle.empty() ? "" : "; ", name, " is left out, as it has no shared virtual memory");
    return;
  }
  list.handles.push_back(device);
  list.survey.devices.push_back({identity_of(device, place), name, "opencl",
                                 static_cast<std::int32_t>(device_value<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
                                 device_value<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)});
}

opencl_device_list make_device_list() {
  const auto kept = keep_job_signal_actions();
  const opencl_library& api = load_opencl();
  opencl_device_list list;
  for (cl_platform_id platform : list_handles<cl_platform_id>(api.clGetPlatformIDs)) {
    const auto devices = list_handles<cl_device_id>(api.clGetDeviceIDs, platform, cl_device_type{CL_DEVICE_TYPE_ALL});
    for (std::size_t place = 0; place < devices.size(); ++place) add_device(list, devices[place], place);
  }
  if (list.handles.empty() && list.survey.obstacle.empty()) {
    list.survey.obstacle = "no OpenCL driver with a device is installed";
  }
  return list;
}

}  // namespace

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

const opencl_device_list& list_opencl_devices() {
  static const opencl_device_list* const list = new opencl_device_list(make_device_list());  // Outlives `exit`.
  return *list;
}

void check_opencl(cl_int code, std::string_view who, std::string_view doing) {
  if (code != CL_SUCCESS) throw make_error(who, " failed to ", doing, ": ", describe_opencl_error(code));
}

}  // namespace ferry::detail
