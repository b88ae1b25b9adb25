#include "kernels.hpp"

#include <cblas.h>
#include <f77blas.h>

#include <stdexcept>

namespace tiled {
namespace {

void use_own_cores() {
  static const int cores = ferry::this_target().info().cores;
  if (openblas_get_num_threads() != cores) openblas_set_num_threads(cores);
}

}  // namespace

template <>
void cpu::add_product(double factor, const_block a, const_block b, bool transposes_b, block c) {
  use_own_cores();
  cblas_dgemm(CblasColMajor, CblasNoTrans, transposes_b ? CblasTrans : CblasNoTrans, rows_of(c), columns_of(c),
              columns_of(a), factor, a.data_handle(), leading_dimension_of(a), b.data_handle(), leading_dimension_of(b),
              1, c.data_handle(), leading_dimension_of(c));
}

template <>
void cpu::subtract_square(const_block a, block c) {
  use_own_cores();
  cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, rows_of(c), columns_of(a), -1, a.data_handle(),
              leading_dimension_of(a), 1, c.data_handle(), leading_dimension_of(c));
}

template <>
void cpu::factor_symmetric(block a) {
  use_own_cores();
  char lower = 'L';
  int order = rows_of(a);
  int leading = leading_dimension_of(a);
  int info = 0;
  dpotrf_(&lower, &order, a.data_handle(), &leading, &info);
  if (info != 0) throw std::domain_error("the matrix is not positive definite");
}

template <>
void cpu::divide_by_transpose(const_block l, block b) {
  use_own_cores();
  cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, rows_of(b), columns_of(b), 1,
              l.data_handle(), leading_dimension_of(l), b.data_handle(), leading_dimension_of(b));
}

template <>
void cpu::factor_panel(block panel, std::span<int> pivots) {
  use_own_cores();
  int rows = rows_of(panel);
  int columns = columns_of(panel);
  int leading = leading_dimension_of(panel);
  int info = 0;
  dgetrf_(&rows, &columns, panel.data_handle(), &leading, pivots.data(), &info);
  if (info != 0) throw std::domain_error("the matrix is singular");
}

template <>
void cpu::swap_rows(std::span<const int> pivots, block panel) {
  use_own_cores();
  int columns = columns_of(panel);
  int leading = leading_dimension_of(panel);
  int one = 1;
  int last = static_cast<int>(pivots.size());
  dlaswp_(&columns, panel.data_handle(), &leading, &one, &last, const_cast<int*>(pivots.data()), &one);
}

template <>
void cpu::solve_unit_lower(const_block l, block b) {
  use_own_cores();
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, rows_of(b), columns_of(b), 1,
              l.data_handle(), leading_dimension_of(l), b.data_handle(), leading_dimension_of(b));
}

}  // namespace tiled
