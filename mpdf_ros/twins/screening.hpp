// core/screening.py
#pragma once

#include "rows.hpp"

inline Object is_distribution(Object given, Object labels) {
  const Object shape = given["shape"];
  if (shape.length() != 1 || shape.item(0).integer() != labels.integer()) return Object::of(false);
  double total = 0;
  for (double part : Array<const double>(given, {ANY})) total += part < 0 ? NAN : part;
  return Object::of(std::abs(total - 1) < 1e-3);
}
TWIN("_is_distribution", is_distribution);
