// Arithmetic on rows of numbers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "binding.hpp"

// For long loops. The wider copy is chosen when the module loads, and gives the very same numbers.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE __attribute__((target_clones("avx2", "default"))) static
#else
#define WIDE static
#endif

// `for (Index i : upto(n))`
struct upto {
  struct Place {
    Index at;
    Index operator*() const { return at; }
    void operator++() { ++at; }
    bool operator!=(Place end) const { return at < end.at; }
  };
  explicit upto(Index count) : count(count) {}
  Place begin() const { return {0}; }
  Place end() const { return {count}; }
  Index count;
};

template <typename T>
Index argmax(const T* row, Index count) {
  return within(std::max_element(row, row + count) - row, count);
}

template <typename T>
double sum(const T* row, Index count) {
  double total = 0;
  for (Index i : upto(count)) total += row[i];
  return total;
}

inline double dot(const double* one, const double* other, Index count) {
  double total = 0;
  for (Index i : upto(count)) total += one[i] * other[i];
  return total;
}

// row += scale * other
template <typename T, typename Other>
void add_scaled(T* __restrict row, T scale, const Other* __restrict other, Index count) {
  for (Index i : upto(count)) row[i] += scale * other[i];
}

inline void softmax(double* row, Index count) {
  const double top = row[argmax(row, count)];
  for (Index i : upto(count)) row[i] = std::exp(row[i] - top);
  const double total = sum(row, count);
  for (Index i : upto(count)) row[i] /= total;
}

// e^x for |x| < 80, to single precision. Unlike std::exp, it lets a loop be vectorised.
inline float quick_exp(float x) {
  constexpr float ROUNDER = 12582912;  // 1.5 * 2^23: adding it leaves an integer in the low bits
  const float rounded = x * 1.44269504f + ROUNDER, twos = rounded - ROUNDER;
  const float r = x - twos * 0.693359375f + twos * 2.12194440e-4f;  // log 2, in two parts
  const float tail = 1 / 24.f + r * (1 / 120.f + r * (1 / 720.f));
  std::uint32_t bits;
  std::memcpy(&bits, &rounded, sizeof bits);
  bits = (bits + 127) << 23;
  float scale;
  std::memcpy(&scale, &bits, sizeof scale);
  return scale * (1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * tail))));
}
