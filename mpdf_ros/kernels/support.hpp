// `support` and `tally` of voting.py: the loops over all precedents.
#pragma once

#include <memory>

#include "arrays.hpp"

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

// row = Σ scale * other, four at a time, so that the row is stored less often
using Terms = std::vector<std::pair<float, const float*>>;
WIDE void combine(float* __restrict row, const Terms& terms, Index count) {
  std::fill_n(row, count, 0.f);
  std::size_t k = 0;
  for (; k + 4 <= terms.size(); k += 4) {
    const auto [s, a] = terms[k];
    const auto [t, b] = terms[k + 1];
    const auto [u, c] = terms[k + 2];
    const auto [v, d] = terms[k + 3];
    EACH(i, count) row[i] += (s * a[i] + t * b[i]) + (u * c[i] + v * d[i]);
  }
  for (; k < terms.size(); ++k) add_scaled(row, terms[k].first, terms[k].second, count);
}

WIDE float long_sum(const float* row, Index count) {
  constexpr Index LANES = 16;
  float lanes[LANES] = {};
  const Index whole = count - count % LANES;
  for (Index i = 0; i < whole; i += LANES) add_scaled(lanes, 1.f, row + i, LANES);
  return float(sum(lanes, LANES) + sum(row + whole, count - whole));
}

// Zeroes what has no weight, and gives the greatest. Positive floats are in the order of their
// bits.
WIDE float greatest(float* __restrict row, const float* weights, Index count) {
  std::int32_t most = 0, bits;
  EACH(i, count) row[i] *= weights[i] > 0;
  EACH(i, count) {
    std::memcpy(&bits, row + i, sizeof bits);
    most = std::max(most, bits);
  }
  float found;
  std::memcpy(&found, &most, sizeof found);
  return found;
}

// row = weights * exp(max(sharpness * (likeness - peak), -30))
WIDE void density(float* __restrict row, const float* likeness, float sharpness, float peak,
                  const float* weights, Index count) {
  EACH(i, count) row[i] = std::max(sharpness * (likeness[i] - peak), -30.f);
  EACH(i, count) row[i] = weights[i] * quick_exp(row[i]);
}

WIDE void multiply(float* __restrict row, const float* other, Index count) {
  EACH(i, count) row[i] *= other[i];
}

WIDE void fill_gaps(float* __restrict likeness, const float* heard, Index count) {
  const float usual = long_sum(likeness, count) / (long_sum(heard, count) + 1e-6f);
  EACH(i, count) likeness[i] += (1 - heard[i]) * usual;
}

// Sums rows by the label of each precedent. It takes four at once, as one vector.
class ByLabel {
 public:
  ByLabel(const Integers& owners, Index labels)
      : owners_(shaped(owners, {owners.size()})),
        count_(owners.size()),
        labels_(labels),
        rows_(4 * count_) {
    bool known = true;
    EACH(i, count_) known &= std::uint64_t(owners_[i]) < std::uint64_t(labels);
    require(known);
  }

  // A row to fill. Its sums are in `sums` after `finish`.
  float* next(double* sums) {
    if (waiting_.size() == 4) finish();
    waiting_.push_back(sums);
    return rows_.data() + (waiting_.size() - 1) * count_;
  }

  void finish() {
    using Four = float __attribute__((vector_size(16)));
    // Neighbours add to different copies, or with few labels each would wait for the one before.
    std::vector<Four> sums(4 * labels_);
    const float *a = rows_.data(), *b = a + count_, *c = b + count_, *d = c + count_;
    EACH(i, count_) sums[(i & 3) * labels_ + owners_[i]] += Four{a[i], b[i], c[i], d[i]};
    for (Index place = 3 * labels_; place--;) sums[place] += sums[place + labels_];
    EACH(r, waiting_.size()) EACH(label, labels_) waiting_[r][label] = sums[label][r];
    waiting_.clear();
  }

 private:
  const std::int64_t* owners_;
  Index count_, labels_;
  std::vector<float> rows_;
  std::vector<double*> waiting_;
};

inline Floats tally(const Singles& heard_, const Integers& owners, const Singles& weights_,
                    Index labels) {
  const Index channels = heard_.shape(0), count = owners.size();
  const float *heard = shaped(heard_, {channels, count}), *weights = shaped(weights_, {count});
  Floats mass = zeros({channels + 1, labels});
  ByLabel sums(owners, labels);
  EACH(i, channels + 1) {
    if (i < channels && long_sum(heard + i * count, count) == 0) continue;
    float* row = sums.next(mass.mutable_data() + i * labels);
    std::copy_n(weights, count, row);
    if (i < channels) multiply(row, heard + i * count, count);
  }
  sums.finish();
  return mass;
}

inline void log_ratio(double* near, const double* mass, double prior, Index labels) {
  const double scale = (sum(mass, labels) + 1e-6) / (sum(near, labels) + 1e-20);
  EACH(c, labels) near[c] = std::log(float((near[c] * scale + prior) / (mass[c] + prior)));
}

inline py::tuple support(const Floats& opinions_, const Flags& masks_, const Singles& roots_,
                         const Singles& heard_, const Integers& owners, const Singles& weights_,
                         const Floats& mass_, const Floats& sharpness_, double prior) {
  const Index cases = opinions_.shape(0), channels = opinions_.shape(1);
  const Index labels = opinions_.shape(2), rows = masks_.shape(1), count = owners.size();
  const Index kernels = sharpness_.size() - 1;
  const double* opinions = shaped(opinions_, {cases, channels, labels});
  const bool* masks = shaped(masks_, {cases, rows, channels});
  const float* roots = shaped(roots_, {channels, labels, count});
  const float *heard = shaped(heard_, {channels, count}), *weights = shaped(weights_, {count});
  const double *mass = shaped(mass_, {channels + 1, labels}), *sharpness = sharpness_.data();
  Floats alone = zeros({cases, channels, labels}), jointly({cases, rows, kernels, labels});

  ByLabel sums(owners, labels);
  const std::unique_ptr<float[]> likeness(new float[(channels + 1) * count]);
  float* together = &likeness[channels * count];
  std::vector<Index> used;
  Terms terms;
  EACH(k, cases) {
    const bool* mask = masks + k * rows * channels;
    EACH(i, channels) {
      bool in_any = false;
      EACH(m, rows) in_any |= mask[m * channels + i];
      if (!in_any) continue;
      const Index at = used.emplace_back(k * channels + i) * labels;
      terms.clear();
      EACH(c, labels) {  // most of a top-k opinion is zero
        const float root = std::sqrt(float(opinions[at + c]));
        if (root > 0) terms.emplace_back(root, roots + (i * labels + c) * count);
      }
      float *alike = &likeness[i * count], *near = sums.next(alone.mutable_data() + at);
      combine(alike, terms, count);
      density(near, alike, float(sharpness[0]), 1, weights, count);
      multiply(near, heard + i * count, count);
      fill_gaps(alike, heard + i * count, count);
    }
    EACH(m, rows) {
      const float share = float(1 / std::max(sum(mask + m * channels, channels), 1.));
      terms.clear();
      EACH(i, channels) if (mask[m * channels + i]) terms.emplace_back(share, &likeness[i * count]);
      combine(together, terms, count);
      const float peak = greatest(together, weights, count);
      EACH(j, kernels) {
        float* near = sums.next(jointly.mutable_data() + ((k * rows + m) * kernels + j) * labels);
        density(near, together, float(sharpness[j + 1]), peak, weights, count);
      }
    }
  }
  sums.finish();
  for (Index r : used) {
    log_ratio(alone.mutable_data() + r * labels, mass + r % channels * labels, prior, labels);
  }
  EACH(r, cases * rows * kernels) {
    log_ratio(jointly.mutable_data() + r * labels, mass + channels * labels, prior, labels);
  }
  return py::make_tuple(alone, jointly);
}
