// core/costs.py
#pragma once

#include "rows.hpp"

struct Costs {
  Index labels, safe;
  Array<const double> extra;
  std::vector<Index> costly;

  Costs(const Object& self, Index labels)
      : labels(labels), safe(self["_safe"].place(labels)), extra(self["_extra"], {ANY, labels}) {
    for (Index row : upto(extra.size())) {
      costly.push_back(within(self["_costly"].item(row).integer(), labels));
    }
  }

  Index choose(const double* probabilities) const {
    std::vector<double> merit(probabilities, probabilities + labels);
    for (Index row : upto(extra.size())) {
      add_scaled(merit.data(), -probabilities[costly[row]], extra.row(row), labels);
    }
    const Index best = argmax(merit.data(), labels);
    return safe >= 0 && merit[safe] >= merit[best] ? safe : best;
  }
};
