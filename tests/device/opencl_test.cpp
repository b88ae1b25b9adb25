#include "device/devices.hpp"

#include <ferry/opencl.hpp>

#include <csignal>

namespace {

using namespace support;

class opencl : public needs_device {};

const char* const source = R"(
typedef struct { int row_weight; int offset; } numbering;

kernel void number_cells(global int* cells, numbering by) {
  const size_t row = get_global_id(1) + get_global_size(1) * get_global_id(2);
  cells[row * get_global_size(0) + get_global_id(0)] = row * by.row_weight + get_global_id(0) + by.offset + EXTRA;
}

kernel void sum_groups(global const int* x, global int* sums, local int* shared) {
  shared[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) != 0) return;
  for (size_t i = 0; i < get_local_size(0); ++i) sums[get_group_id(0)] += shared[i];
}

kernel void fill(global float* x, float value) { x[get_global_id(0)] = value; }
)";

const ferry::opencl_kernel number_cells(source, "number_cells", "-DEXTRA=100");
const ferry::opencl_kernel sum_groups(source, "sum_groups", "-DEXTRA=100");
const ferry::opencl_kernel fill(source, "fill", "-DEXTRA=100");

struct numbering {
  number row_weight;
  number offset;
};

TEST_F(opencl, a_kernel_takes_shapes_structs_and_slices) {
  const ferry::buffer<number> cells(gpu(), 25);
  ferry::post(gpu(), [](std::span<number> x) { number_cells({2, 3}, x, numbering{10, 0}); }, cells.slice(1, 6));
  EXPECT_EQ(contents(cells.slice(0, 8)), (std::vector<number>{0, 100, 101, 102, 110, 111, 112, 0}));
  ferry::post(gpu(), [](std::span<number> x) { number_cells({2, 3, 4}, x, numbering{4, 1}); }, cells.slice(1, 24));
  ferry::post(gpu(), [](std::span<number> x) { number_cells({2, 0}, x, numbering{}); }, cells.slice(0, 0));
  EXPECT_EQ(contents(cells.slice(1, 24)), counting(24, 101));
}

void sum_in_fours(std::span<const number> x, std::span<number> sums) {
  constexpr std::size_t group = 4;
  const std::size_t items = x.size();
  cl_kernel kernel = sum_groups.native();
  clSetKernelArgSVMPointer(kernel, 0, x.data());
  clSetKernelArgSVMPointer(kernel, 1, sums.data());
  clSetKernelArg(kernel, 2, group * sizeof(number), nullptr);
  clEnqueueNDRangeKernel(ferry::opencl_queue(), kernel, 1, nullptr, &items, &group, 0, nullptr, nullptr);
}

bool handles_agree() {
  cl_context context = nullptr;
  cl_device_id device = nullptr;
  clGetCommandQueueInfo(ferry::opencl_queue(), CL_QUEUE_CONTEXT, sizeof(cl_context), &context, nullptr);
  clGetCommandQueueInfo(ferry::opencl_queue(), CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, nullptr);
  return context == ferry::opencl_context() && device == ferry::opencl_device();
}

TEST_F(opencl, work_on_the_native_queue_is_part_of_the_call) {
  const ferry::buffer<number> sums(gpu(), 2);
  ferry::call(gpu(), sum_in_fours, counting(8), sums);
  EXPECT_EQ(contents(sums), (std::vector<number>{6, 22}));
  EXPECT_TRUE(ferry::call(gpu(), handles_agree));
}

std::string failure_of(const std::string& text, const std::string& name) {
  const auto run = [](const std::string& sent, const std::string& kernel) { ferry::opencl_kernel(sent, kernel)(1); };
  return message_of([&] { ferry::call(gpu(), run, text, name); });
}

TEST_F(opencl, a_failed_build_gives_its_log) {
  const std::string log = failure_of("kernel void broken() {\n  no_such_variable = 1;\n}", "broken");
  EXPECT_CONTAINS(log, "the kernel broken does not build on target");
  EXPECT_CONTAINS(log, "no_such_variable");
  EXPECT_CONTAINS(log, ":2:");
  EXPECT_CONTAINS(failure_of("kernel void present() {}", "absent"),
                  "no kernel named \"absent\". Its kernels are: present");
}

TEST_F(opencl, its_driver_leaves_the_signals_of_the_job_alone) {
  ferry::call(gpu(), [](std::span<float> s) { fill(4, s, 1.0F); }, ferry::buffer<float>(gpu(), 4));
  struct sigaction action{};
  sigaction(SIGTERM, nullptr, &action);
  EXPECT_EQ(action.sa_handler, SIG_DFL);
}

TEST_F(opencl, arguments_that_do_not_fit_are_named) {
  const ferry::buffer<float> x(gpu(), 4);
  const ferry::buffer<double> wide(gpu(), 4);
  const auto failure = [](auto function, const auto& buffer) {
    ferry::copy(std::remove_cvref_t<decltype(buffer)>(gpu(), 4), buffer);  // The last failure has poisoned it.
    return message_of([&] { ferry::call(gpu(), function, buffer); });
  };
  const auto from_host_memory = [](std::span<float> /*values*/) {
    std::array<float, 4> local{};
    fill(4, std::span(local), 1.0F);
  };
  EXPECT_CONTAINS(failure([](std::span<float> s) { fill(4, s); }, x), "takes 2 arguments, and was given 1");
  EXPECT_CONTAINS(failure([](std::span<float> s) { fill(4, s, 1); }, x), "argument 2 (float value) of the kernel fill");
  EXPECT_CONTAINS(failure([](std::span<float> s) { fill(4, 1.0F, s); }, x), "is no span");
  EXPECT_CONTAINS(failure([](std::span<double> s) { fill(4, s, 1.0F); }, wide), "was given 64-bit floating-point ones");
  EXPECT_CONTAINS(failure([](std::span<const float> s) { fill(4, s, 1.0F); }, x), "Declare the pointer const");
  EXPECT_CONTAINS(failure([](std::span<number> s) { sum_groups(4, s, s, s); }, ferry::buffer<number>(gpu(), 4)),
                  "native()");
  EXPECT_CONTAINS(failure(from_host_memory, x), "memory that is not the device's");
  EXPECT_CONTAINS(message_of([] { fill(0); }), "ferry::device::opencl");
  EXPECT_CONTAINS(message_of(ferry::opencl_queue), "this runs on CPU");
}

}  // namespace
