#include "kernels.hpp"

#include <ferry/cuda.hpp>

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <array>
#include <stdexcept>
#include <string>

namespace tiled {
namespace {

constexpr double plus_one = 1;
constexpr double minus_one = -1;

/// The CUDA runtime, cuBLAS and cuSOLVER all say 0 for success.
template <class Status>
void check(Status status, const char* what) {
  if (status != Status{}) throw std::runtime_error(what + (" failed with status " + std::to_string(status)));
}

/// Their work goes on the target's stream, so a task is done when that is.
struct libraries {
  libraries() {
    check(cublasCreate(&blas), "cublasCreate");
    check(cublasSetStream(blas, ferry::cuda_stream()), "cublasSetStream");
    check(cusolverDnCreate(&solver), "cusolverDnCreate");
    check(cusolverDnSetStream(solver, ferry::cuda_stream()), "cusolverDnSetStream");
  }
  libraries(const libraries&) = delete;
  libraries& operator=(const libraries&) = delete;
  ~libraries() {
    cusolverDnDestroy(solver);
    cublasDestroy(blas);
  }

  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;
};

const libraries& own_libraries() {
  thread_local const libraries of_this_target;  // Each GPU target has a thread of its own.
  return of_this_target;
}

/// What a factorisation needs on the device: room to work in, and a place for its status.
class workspace {
 public:
  explicit workspace(int doubles) : doubles_(static_cast<std::size_t>(doubles)) {
    check(cudaMallocAsync(&memory_, (doubles_ + 1) * sizeof(double), ferry::cuda_stream()), "cudaMallocAsync");
  }
  workspace(const workspace&) = delete;
  workspace& operator=(const workspace&) = delete;
  ~workspace() { cudaFreeAsync(memory_, ferry::cuda_stream()); }

  [[nodiscard]] double* room() const { return static_cast<double*>(memory_); }
  [[nodiscard]] int* status() const { return reinterpret_cast<int*>(room() + doubles_); }

  /// Waits for the device.
  [[nodiscard]] bool has_succeeded() const {
    std::array<int, 1> on_cpu{};
    ferry::copy(std::span(status(), 1), on_cpu);
    return on_cpu[0] == 0;
  }

 private:
  std::size_t doubles_;
  void* memory_ = nullptr;
};

}  // namespace

template <>
void cuda::add_product(double factor, const_block a, const_block b, bool transposes_b, block c) {
  check(cublasDgemm(own_libraries().blas, CUBLAS_OP_N, transposes_b ? CUBLAS_OP_T : CUBLAS_OP_N, rows_of(c),
                    columns_of(c), columns_of(a), &factor, a.data_handle(), leading_dimension_of(a), b.data_handle(),
                    leading_dimension_of(b), &plus_one, c.data_handle(), leading_dimension_of(c)),
        "cublasDgemm");
}

template <>
void cuda::subtract_square(const_block a, block c) {
  check(cublasDsyrk(own_libraries().blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, rows_of(c), columns_of(a), &minus_one,
                    a.data_handle(), leading_dimension_of(a), &plus_one, c.data_handle(), leading_dimension_of(c)),
        "cublasDsyrk");
}

template <>
void cuda::factor_symmetric(block a) {
  cusolverDnHandle_t solver = own_libraries().solver;
  int size = 0;
  check(cusolverDnDpotrf_bufferSize(solver, CUBLAS_FILL_MODE_LOWER, rows_of(a), a.data_handle(),
                                    leading_dimension_of(a), &size),
        "cusolverDnDpotrf_bufferSize");
  const workspace work(size);
  check(cusolverDnDpotrf(solver, CUBLAS_FILL_MODE_LOWER, rows_of(a), a.data_handle(), leading_dimension_of(a),
                         work.room(), size, work.status()),
        "cusolverDnDpotrf");
  if (!work.has_succeeded()) throw std::domain_error("the matrix is not positive definite");
}

template <>
void cuda::divide_by_transpose(const_block l, block b) {
  check(cublasDtrsm(own_libraries().blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT,
                    rows_of(b), columns_of(b), &plus_one, l.data_handle(), leading_dimension_of(l), b.data_handle(),
                    leading_dimension_of(b)),
        "cublasDtrsm");
}

template <>
void cuda::factor_panel(block panel, std::span<int> pivots) {
  cusolverDnHandle_t solver = own_libraries().solver;
  int size = 0;
  check(cusolverDnDgetrf_bufferSize(solver, rows_of(panel), columns_of(panel), panel.data_handle(),
                                    leading_dimension_of(panel), &size),
        "cusolverDnDgetrf_bufferSize");
  const workspace work(size);
  check(cusolverDnDgetrf(solver, rows_of(panel), columns_of(panel), panel.data_handle(), leading_dimension_of(panel),
                         work.room(), pivots.data(), work.status()),
        "cusolverDnDgetrf");
  if (!work.has_succeeded()) throw std::domain_error("the matrix is singular");
}

template <>
void cuda::swap_rows(std::span<const int> pivots, block panel) {
  check(cusolverDnDlaswp(own_libraries().solver, columns_of(panel), panel.data_handle(), leading_dimension_of(panel), 1,
                         static_cast<int>(pivots.size()), pivots.data(), 1),
        "cusolverDnDlaswp");
}

template <>
void cuda::solve_unit_lower(const_block l, block b) {
  check(cublasDtrsm(own_libraries().blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT,
                    rows_of(b), columns_of(b), &plus_one, l.data_handle(), leading_dimension_of(l), b.data_handle(),
                    leading_dimension_of(b)),
        "cublasDtrsm");
}

}  // namespace tiled
