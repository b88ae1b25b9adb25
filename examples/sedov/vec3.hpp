#pragma once

#include <ferry/kernel.hpp>

struct vec3 {
  double x = 0;
  double y = 0;
  double z = 0;
};

FERRY_KERNEL inline vec3 operator+(vec3 a, vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
FERRY_KERNEL inline vec3 operator-(vec3 a, vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
FERRY_KERNEL inline vec3 operator*(double factor, vec3 a) { return {factor * a.x, factor * a.y, factor * a.z}; }
FERRY_KERNEL inline void operator+=(vec3& a, vec3 b) { a = a + b; }
FERRY_KERNEL inline double dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

FERRY_KERNEL inline vec3 cross(vec3 a, vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
