// Small loops in C++. The comment on each gives the verdict that it must get, and the variables behind that.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <complex>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

constexpr std::size_t size = 1000;
using numbers = std::vector<double>;

struct vec3 {
  double x = 0, y = 0, z = 0;

  vec3& operator+=(const vec3& other) { return *this = {x + other.x, y + other.y, z + other.z}; }
  vec3 operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
};

class matrix {
 public:
  explicit matrix(std::size_t side) : side_(side), cells_(side * side, 1.0) {}
  double& operator()(std::size_t row, std::size_t column) { return cells_[row * side_ + column]; }
  [[nodiscard]] std::size_t side() const { return side_; }

 private:
  std::size_t side_;
  numbers cells_;
};

struct shape {
  virtual ~shape() = default;
  [[nodiscard]] virtual double area() const = 0;
};

struct square : shape {
  [[nodiscard]] double area() const override { return side * side; }
  double side = 2;
};

double containers(numbers& x, const numbers& y) {
  for (double& each : x) each += 1;                                  // parallel
  for (std::size_t i = 0; i < x.size(); ++i) x.at(i) = y.at(i) / 2;  // parallel
  // NOLINTNEXTLINE(modernize-loop-convert): the iterators are what is tested.
  for (auto at = x.rbegin(); at != x.rend(); ++at) *at = std::sqrt(*at);          // parallel
  std::transform(y.begin(), y.end(), x.begin(), [](double v) { return v * v; });  // parallel
  double sum = std::accumulate(x.begin(), x.end(), 0.0);                          // reduction
  std::partial_sum(y.begin(), y.end(), x.begin());                                // sequential
  for (const double each : y) sum = std::max(sum, each);                          // reduction sum
  for (std::size_t i = 0; i < size; ++i) {                                        // parallel
    numbers local(i % 5 + 1, y[i]);
    local.push_back(1);
    x[i] = local.front() + local.back();
  }
  numbers kept;
  for (const double each : y) kept.push_back(each);  // sequential kept
  std::list<double> chain(y.begin(), y.end());
  for (double& each : chain) each += 1;  // sequential
  std::vector<bool> bits(size);
  for (std::size_t i = 1; i < size; ++i) bits[i] = !bits[i - 1];  // sequential bits
  return sum + kept.back() + chain.back();
}

double lookups(numbers& x) {
  std::map<std::size_t, double> ordered;
  std::unordered_map<std::size_t, double> hashed;
  for (std::size_t i = 0; i < size; ++i) ordered[i] = x[i];               // sequential
  for (std::size_t i = 0; i < size; ++i) hashed[i] = x[i];                // sequential
  for (std::size_t i = 0; i < size; ++i) x[i] = ordered.find(i)->second;  // parallel
  for (std::size_t i = 0; i < size; ++i) x[i] = hashed.at(size - 1 - i);  // parallel
  return x[0];
}

double classes(numbers& x) {
  std::vector<vec3> position(size);
  const std::vector<vec3> velocity(size, {1, 2, 3});
  vec3 centre;
  std::complex<double> wave;
  for (std::size_t i = 0; i < size; ++i) position[i] += velocity[i] * 0.1;  // parallel
  for (const vec3& each : position) centre += each;                         // reduction centre.x centre.z
  for (std::size_t i = 0; i < size; ++i) position[i % 7] += velocity[i];    // atomic position
  for (const double each : x) wave += std::polar(1.0, each);                // reduction wave

  matrix a(20);
  matrix c(20);
  for (std::size_t i = 0; i < a.side(); ++i) {                                  // parallel
    for (std::size_t k = 0; k < a.side(); ++k) {                                // reduction c.cells_
      for (std::size_t j = 0; j < a.side(); ++j) c(i, j) += a(i, k) * a(k, j);  // parallel
    }
  }
  std::vector<std::unique_ptr<shape>> shapes(size);
  for (auto& each : shapes) each = std::make_unique<square>();      // parallel
  for (std::size_t i = 0; i < size; ++i) x[i] = shapes[i]->area();  // parallel
  return centre.x + centre.y + centre.z + wave.real() + c(1, 1) + position[1].x;
}

template <class Body>
void for_all(std::size_t count, const Body& body) {
  for (std::size_t i = 0; i < count; ++i) body(i);  // parallel, sequential x
}

double closures(numbers& x, const std::function<double(double)>& given) {
  for_all(size, [&](std::size_t i) { x[i] = given(x[i]); });
  for_all(size - 1, [&](std::size_t i) { x[i + 1] = x[i] / 2; });
  const auto in_a_lambda = [&] {
    for (double& each : x) each = -each;  // parallel
  };
  in_a_lambda();
  return x[1];
}

void checked(double value) {
  if (value > 1e6) throw std::range_error("too large");
}

double state(numbers& x) {
  std::mt19937 engine(1);
  std::uniform_real_distribution<double> uniform;
  for (double& each : x) each = uniform(engine);  // sequential engine
  for (std::size_t i = 0; i < 50; ++i) {          // parallel
    std::mt19937 own(i);
    x[i] = uniform(own);
  }
  double* front = x.data();
  double* back = &x[1];
  for (std::size_t i = 0; i < x.size(); ++i) std::swap(front, back);  // sequential front
  *front = 0.5;
  std::atomic<int> hits = 0;
  for (const double each : x) hits += each > 0.5 ? 1 : 0;         // reduction hits
  for (std::size_t i = 0; i < 3; ++i) std::cout << x[i] << '\n';  // sequential
  for (const double each : x) checked(each);                      // parallel
  x[size / 2] = 1e7;
  try {
    for (const double each : x) checked(each);  // sequential
  } catch (const std::range_error&) {
    for (double& each : x) each = 0;  // parallel
  }
  return hits;
}

int main() {
  numbers x(size, 1.0);
  const numbers y(size, 2.0);
  std::cout << containers(x, y) << ' ' << lookups(x) << ' ' << classes(x) << ' ';
  std::cout << closures(x, [](double value) { return value + 1; }) << ' ' << state(x) << '\n';
}
