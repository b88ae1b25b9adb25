// Reads a square matrix in Matrix Market's coordinate format. It keeps only some rows, so no process holds them all.
#pragma once

#include "sparse_rows.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace cg {

class matrix_market {
 public:
  explicit matrix_market(const std::string& path) : path_(path), file_(path) {
    if (!file_) throw std::runtime_error("cannot open " + path + ". Give the path of a .mtx file");
    read_banner();
    std::size_t columns = 0;
    read_numbers("the numbers of rows, columns and entries", size_, columns, entry_count_);
    if (columns != size_) fail("the matrix is not square");
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Call it once.
  std::vector<entry> read_rows(std::size_t first, std::size_t count) {
    std::vector<entry> kept;
    const auto keep = [&](std::size_t row, std::size_t column, double value) {
      if (row >= first && row < first + count) kept.push_back({row, column, value});
    };
    for (std::size_t done = 0; done < entry_count_; ++done) {
      entry next{};
      read_numbers("a row, a column and a value", next.row, next.column, next.value);
      if (--next.row >= size_ || --next.column >= size_) fail("the entry is outside the matrix, which counts from 1");
      keep(next.row, next.column, next.value);
      if (is_symmetric_ && next.row != next.column) keep(next.column, next.row, next.value);
    }
    if (next_content()) fail("there are more entries than the file has announced");
    return kept;
  }

 private:
  /// In lower case.
  bool next_line() {
    ++line_number_;
    if (!std::getline(file_, line_)) line_.clear();
    for (char& each : line_) each = static_cast<char>(std::tolower(static_cast<unsigned char>(each)));
    return !file_.fail();
  }

  /// Skips comments and blank lines.
  bool next_content() {
    while (next_line()) {
      const std::size_t start = line_.find_first_not_of(" \t\r");
      if (start != std::string::npos && line_[start] != '%') return true;
    }
    return false;
  }

  void read_banner() {
    while (next_line() && line_.find_first_not_of(" \t\r") == std::string::npos) {
    }
    const auto says = [this](const char* word) { return line_.find(word) != std::string::npos; };
    if (!says("%matrixmarket")) fail("expected %%MatrixMarket. Give an unpacked .mtx file, in ASCII or UTF-8");
    is_symmetric_ = says("symmetric") && !says("skew");
    if (says("coordinate") && (says("real") || says("integer")) && (is_symmetric_ || says("general"))) return;
    fail("expected a coordinate matrix that is real or integer, and general or symmetric");
  }

  void read_numbers(const std::string& expected, auto&... numbers) {
    if (!next_content()) fail("the file ends where it should have " + expected);
    std::ranges::replace(line_, 'd', 'e');  // Fortran's exponents.
    std::istringstream words(line_);
    std::string rest;
    if (!(words >> ... >> numbers) || words >> rest) fail("expected " + expected);
  }

  [[noreturn]] void fail(const std::string& why) const {
    throw std::runtime_error(path_ + ", line " + std::to_string(line_number_) + ": " + why);
  }

  std::string path_;
  std::ifstream file_;
  std::string line_;
  std::size_t line_number_ = 0;
  std::size_t size_ = 0;
  std::size_t entry_count_ = 0;
  bool is_symmetric_ = false;
};

}  // namespace cg
