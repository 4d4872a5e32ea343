// adapters/classes.py
#pragma once

#include "binding.hpp"

inline Object as_distribution(Object scores) {
  Array<double> values({scores.length()});
  double total = 0;
  for (Index place = 0; place < values.size(); ++place) {
    const double score = values(place) = scores.item(place).number();
    if (!(score >= 0 && score <= 1)) return Object();
    total += score;
  }
  if (total == 0) return Object();
  for (double& value : values) value /= total;
  return values;
}
TWIN("as_distribution", as_distribution);
