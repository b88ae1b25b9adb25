#pragma once

#include <ferry/kernel.hpp>

#include <array>

using vec3 = std::array<double, 3>;

FERRY_KERNEL inline vec3 operator+(vec3 a, vec3 b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
FERRY_KERNEL inline vec3 operator-(vec3 a, vec3 b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
FERRY_KERNEL inline vec3 operator*(double factor, vec3 a) { return {factor * a[0], factor * a[1], factor * a[2]}; }
FERRY_KERNEL inline void operator+=(vec3& a, vec3 b) { a = a + b; }
FERRY_KERNEL inline double dot(vec3 a, vec3 b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

FERRY_KERNEL inline vec3 cross(vec3 a, vec3 b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
