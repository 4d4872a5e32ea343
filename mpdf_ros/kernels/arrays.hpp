// numpy's arrays as the kernels take them, and arithmetic on their rows.
#pragma once

#include <pybind11/numpy.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

namespace py = pybind11;
using Index = py::ssize_t;

// pybind11 copies an argument only if it has another type or layout.
template <typename T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Floats = Array<double>;
using Singles = Array<float>;
using Flags = Array<bool>;
using Integers = Array<std::int64_t>;

// For long loops. The wider copy is chosen when the module loads, and gives the very same numbers.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE __attribute__((target_clones("avx2", "default"))) static
#else
#define WIDE static
#endif

#define EACH(i, count) for (Index i = 0; i < Index(count); ++i)

inline void require(bool holds) {
  if (!holds) throw std::invalid_argument("the arrays do not fit each other");
}

// The numbers of an array that must have this shape. Every read goes through it.
template <typename T>
const T* shaped(const Array<T>& array, std::initializer_list<Index> shape) {
  require(std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim()));
  return array.data();
}

template <typename T = double>
Array<T> zeros(std::vector<Index> shape) {
  Array<T> made(std::move(shape));
  std::fill_n(made.mutable_data(), made.size(), T(0));
  return made;
}

template <typename T>
double sum(const T* row, Index count) {
  double total = 0;
  EACH(i, count) total += row[i];
  return total;
}

inline double dot(const double* one, const double* other, Index count) {
  double total = 0;
  EACH(i, count) total += one[i] * other[i];
  return total;
}

// row += scale * other
template <typename T>
void add_scaled(T* __restrict row, T scale, const T* __restrict other, Index count) {
  EACH(i, count) row[i] += scale * other[i];
}
