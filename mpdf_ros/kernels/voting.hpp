// voting.py, but for `support`.
#pragma once

#include "arrays.hpp"

inline void normalise(double* logits, Index count) {
  const double top = *std::max_element(logits, logits + count);
  EACH(i, count) logits[i] = std::exp(logits[i] - top);
  const double total = sum(logits, count);
  EACH(i, count) logits[i] /= total;
}

inline Floats softmax(const Floats& logits) {
  const Index labels = logits.shape(logits.ndim() - 1);
  Floats shares(std::vector<Index>(logits.shape(), logits.shape() + logits.ndim()), logits.data());
  double* rows = shares.mutable_data();
  for (Index at = 0; at < shares.size(); at += labels) normalise(rows + at, labels);
  return shares;
}

inline Floats blend(const Floats& untaught, const Floats& taught, const Floats& trust_) {
  const Index labels = untaught.shape(untaught.ndim() - 1);
  const double *trust = shaped(trust_, {labels}), *logits = taught.data();
  require(taught.size() == untaught.size());
  Floats blended = softmax(untaught);
  std::vector<double> leaning(labels), moved(labels);
  EACH(c, labels) leaning[c] = std::log(trust[c] + 1e-99);
  for (Index at = 0; at < blended.size(); at += labels) {
    double* row = blended.mutable_data() + at;
    EACH(c, labels) moved[c] = logits[at + c] + leaning[c];
    normalise(moved.data(), labels);
    const double trusted = dot(row, trust, labels);
    EACH(c, labels) row[c] = row[c] - row[c] * trust[c] + moved[c] * trusted;
  }
  return blended;
}

inline Floats weigh(const Floats& weights_, const Floats& own_, const Floats& alone_,
                    const Floats& shares_, const Floats& jointly_, const Floats& bias_) {
  const Index cases = own_.shape(0), channels = own_.shape(1), labels = own_.shape(2);
  const Index masks = shares_.shape(1), kernels = jointly_.shape(2);
  const double* weights = shaped(weights_, {2 * channels + kernels + 1});
  const double* own = shaped(own_, {cases, channels, labels});
  const double* alone = shaped(alone_, {cases, channels, labels});
  const double* shares = shaped(shares_, {cases, masks, channels});
  const double* jointly = shaped(jointly_, {cases, masks, kernels, labels});
  const double* bias = shaped(bias_, {labels});
  Floats logits = zeros({cases, masks, labels});
  EACH(r, cases * masks) {
    double* row = logits.mutable_data() + r * labels;
    EACH(i, channels) {
      const double share = shares[r * channels + i];
      const Index at = (r / masks * channels + i) * labels;
      if (share == 0) continue;
      add_scaled(row, share * weights[i], own + at, labels);
      add_scaled(row, share * weights[channels + i], alone + at, labels);
    }
    EACH(k, kernels) {
      add_scaled(row, weights[2 * channels + k], jointly + (r * kernels + k) * labels, labels);
    }
    add_scaled(row, weights[2 * channels + kernels], bias, labels);
  }
  return logits;
}

// matrix += scale * row rowᵀ
WIDE void add_outer(double* matrix, double scale, const double* row, Index count) {
  EACH(i, count) {
    if (row[i] != 0) add_scaled(matrix + i * count, scale * row[i], row, count);
  }
}

// Solves in place of `side`, and spoils the matrix. It is symmetric and positive, so its upper
// half is enough and no pivot has to be chosen.
WIDE void solve(double* matrix, double* side, Index count) {
  EACH(i, count) {
    const double* pivot = matrix + i * count;
    for (Index j = i + 1; j < count; ++j) {
      const double share = pivot[j] / pivot[i];
      add_scaled(matrix + j * count + j, -share, pivot + j, count - j);
      side[j] -= share * side[i];
    }
  }
  for (Index i = count - 1; i >= 0; --i) {
    const double* row = matrix + i * count;
    side[i] = (side[i] - dot(row + i + 1, side + i + 1, count - i - 1)) / row[i];
  }
}

inline py::tuple newton(const Floats& features_, const Floats& predicted_, const Floats& target_,
                        const Floats& precision_, const Floats& pull) {
  const Index rows = features_.shape(0), count = features_.shape(1), labels = features_.shape(2);
  const double* features = shaped(features_, {rows, count, labels});
  const double* predicted = shaped(predicted_, {rows, labels});
  const double* target = shaped(target_, {rows, labels});
  const double* precision = shaped(precision_, {count, count});
  Floats curvature = zeros({count, count}), step(count, shaped(pull, {count}));
  std::vector<double> centre(count), centred(count);
  EACH(r, rows) {
    const double* own = features + r * count * labels;
    EACH(f, count) centre[f] = dot(own + f * labels, predicted + r * labels, labels);
    EACH(c, labels) {
      EACH(f, count) centred[f] = own[f * labels + c] - centre[f];
      add_outer(curvature.mutable_data(), predicted[r * labels + c], centred.data(), count);
      add_scaled(step.mutable_data(), target[r * labels + c], centred.data(), count);
    }
  }
  std::vector<double> matrix(precision, precision + count * count);
  add_scaled(matrix.data(), 1., curvature.data(), count * count);
  solve(matrix.data(), step.mutable_data(), count);
  return py::make_tuple(curvature, step);
}

inline Floats margin(const Floats& before, const Floats& confidence_, const Flags& right_,
                     const Flags& graded_, double rate, double prior) {
  const Index channels = before.shape(0), bands = before.shape(2);
  const double* confidence = shaped(confidence_, {channels});
  const bool *right = shaped(right_, {channels}), *graded = shaped(graded_, {channels});
  Floats table({channels, Index(4), bands}, shaped(before, {channels, 4, bands}));
  EACH(i, channels) {
    if (!graded[i]) continue;
    double *a = table.mutable_data() + i * 4 * bands, *c = a + bands, *n = c + bands;
    require(bands > 0 && confidence[i] >= 0);
    const Index k = Index(std::min(confidence[i] * bands, bands - 1.));
    a[k] += rate * (right[i] - a[k]);
    c[k] += rate * (confidence[i] - c[k]);
    n[k] += 1;
    const double overall = dot(n, a, bands) / std::max(dot(n, c, bands), 1e-12);
    EACH(j, bands) {
      n[bands + j] = (n[j] * a[j] / std::max(c[j], 1e-12) + prior * overall) / (n[j] + prior);
    }
  }
  return table;
}
