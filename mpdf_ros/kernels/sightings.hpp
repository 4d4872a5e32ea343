// sightings.py
#pragma once

#include "boxes.hpp"

inline Floats corrected(const Floats& rows_, const Floats& bias_) {
  const Index count = rows_.shape(0), labels = bias_.shape(0);
  const double *rows = shaped(rows_, {count, WIDTH}), *bias = shaped(bias_, {labels, 4});
  Floats moved({count, Index(WIDTH)}, rows);
  EACH(n, count) {
    const double* row = rows + n * WIDTH;
    require(row[LABEL] >= 0 && row[LABEL] < labels);
    double* box = moved.mutable_data() + n * WIDTH + BOX;
    EACH(edge, 4) box[edge] += bias[4 * Index(row[LABEL]) + edge] * side(row + BOX, edge);
  }
  return moved;
}

inline py::tuple described(const Floats& table_, const Floats& places_, const Floats& missed_,
                           const Floats& bands_, const Integers& covers_, double surest,
                           const Floats& scales_) {
  const Index count = table_.shape(0), channels = table_.shape(1), sizes = bands_.shape(1);
  const double *table = shaped(table_, {count, channels, WIDTH}), *scales = shaped(scales_, {3});
  const double *places = shaped(places_, {count, WIDTH}), *missed = shaped(missed_, {channels});
  const double* bands = shaped(bands_, {count, sizes});
  const auto* covers = shaped(covers_, {covers_.size()});
  Integers labels({count, channels});
  Flags saw({count, channels});
  Floats priors({count, channels}), features({count, channels, 4 + sizes});
  std::vector<double> support(count);
  EACH(k, count) EACH(c, channels) support[k] += table[(k * channels + c) * WIDTH + SCORE];
  EACH(k, count) {
    const double* place = places + k * WIDTH;
    double cover = 0;
    EACH(n, covers_.size()) {
      const Index j = covers[n];
      require(j >= 0 && j < count);
      const double* other = places + j * WIDTH;
      if (support[j] > support[k] && other[IMAGE] == place[IMAGE]) {
        cover = std::max(cover, overlap(place + BOX, other + BOX));
      }
    }
    EACH(c, channels) {
      const Index cell = k * channels + c;
      const double* row = table + cell * WIDTH;
      const bool sees = saw.mutable_data()[cell] = row[SCORE] > 0;
      labels.mutable_data()[cell] = Index((sees ? row : place)[LABEL]);
      const double chance = sees ? row[SCORE] * (2 * surest - 1) + (1 - surest) : missed[c];
      const double prior = priors.mutable_data()[cell] = std::log(chance / (1 - chance));
      double apart = 0, *own = features.mutable_data() + cell * (4 + sizes);
      EACH(i, 4) apart += std::abs(row[BOX + i] - place[BOX + i]) / (side(place + BOX, i) + 1);
      own[0] = 1, own[1] = prior * sees * scales[0];
      own[2] = std::min(apart * scales[1], 2.) * row[BOXED], own[3] = cover * scales[2];
      std::copy_n(bands + k * sizes, sizes, own + 4);
    }
  }
  return py::make_tuple(labels, saw, priors, features);
}

inline Floats scored(const Floats& weights_, const Integers& labels_, const Flags& saw_,
                     const Floats& priors_, const Floats& features_, const Flags& heard_) {
  const Index count = labels_.shape(0), channels = weights_.shape(0);
  const Index answers = weights_.shape(1), width = weights_.shape(3);
  const double* weights = shaped(weights_, {channels, answers, 2, width});
  const double* features = shaped(features_, {count, channels, width});
  const double* priors = shaped(priors_, {count, channels});
  const bool *saw = shaped(saw_, {count, channels}), *heard = shaped(heard_, {count, channels});
  const auto* labels = shaped(labels_, {count, channels});
  Floats opinions = zeros({count, channels, answers});
  EACH(cell, count * channels) {
    require(labels[cell] >= 0 && labels[cell] < answers);
    if (!heard[cell]) continue;
    const Index row = (cell % channels * answers + labels[cell]) * 2 + saw[cell];
    const double logit = priors[cell] + dot(weights + row * width, features + cell * width, width);
    double* opinion = opinions.mutable_data() + cell * answers;
    opinion[answers - 1] = 1 - (opinion[labels[cell]] = (1 + std::tanh(logit / 2)) / 2);
  }
  return opinions;
}
