// core/beliefs/precedents.py
#pragma once

#include "rows.hpp"

constexpr Index LANES = 16;

// row = Σ scales[k] rows[k], four at a time, so that the row is stored less often
WIDE void combine(float* __restrict row, const float* scales, const float* const* rows, Index terms,
                  Index count) {
  std::fill_n(row, count, 0.f);
  Index k = 0;
  for (; k + 4 <= terms; k += 4) {
    const float *a = rows[k], *b = rows[k + 1], *c = rows[k + 2], *d = rows[k + 3];
    const float s = scales[k], t = scales[k + 1], u = scales[k + 2], v = scales[k + 3];
    for (Index i : upto(count)) row[i] += (s * a[i] + t * b[i]) + (u * c[i] + v * d[i]);
  }
  for (; k < terms; ++k) add_scaled(row, scales[k], rows[k], count);
}

WIDE float long_sum(const float* row, Index count) {
  float lanes[LANES] = {};
  const Index whole = count - count % LANES;
  for (Index i = 0; i < whole; i += LANES) add_scaled(lanes, 1.f, row + i, LANES);
  return float(sum(lanes, LANES) + sum(row + whole, count - whole));
}

// Of numbers above -2. Positive floats are in the order of their bits, which can be vectorised.
WIDE float long_max(const float* row, Index count) {
  std::int32_t most = 0;
  for (Index i : upto(count)) {
    std::int32_t bits;
    const float positive = row[i] + 2;
    std::memcpy(&bits, &positive, sizeof bits);
    most = std::max(most, bits);
  }
  float found;
  std::memcpy(&found, &most, sizeof found);
  return found - 2;
}

// row = weights * exp(max(sharpness * (likeness - peak), -30))
WIDE void kernel(float* __restrict row, const float* likeness, float sharpness, float peak,
                 const float* weights, Index count) {
  for (Index i : upto(count)) row[i] = std::max(sharpness * (likeness[i] - peak), -30.f);
  for (Index i : upto(count)) row[i] = weights[i] * quick_exp(row[i]);
}

struct Support {
  Array<double> alone;    // (channels, C), zero for a channel that is in no mask
  Array<double> jointly;  // (M, kernels, C)
  Array<double> nearest;  // (M,)
};

struct Precedents {
  Array<float> roots, heard, weights, mass;
  Array<double> serials;
  Array<Integer> owners;
  Array<const float> sharpness;
  Index channels, labels, capacity, kernels;
  Array<float> weight;  // (capacity,) The one cell of each row of `weights` that is not zero.

  Precedents(const Object& self, Index channels, Index labels)
      : roots(self["_roots"], {channels, labels, ANY}),
        heard(self["_heard"], {channels, roots.size(2)}),
        weights(self["_weights"], {roots.size(2), labels}),
        mass(self["_mass"], {channels + 1, labels}),
        serials(self["_serials"], {roots.size(2)}),
        owners(self["_owners"], {roots.size(2)}),
        sharpness(self["_sharpness"], {ANY, 1}),
        channels(channels),
        labels(labels),
        capacity(roots.size(2)),
        kernels(sharpness.size()),
        weight({capacity}) {
    for (Index slot : upto(capacity)) {
      weight(slot) = weights(slot, within(owners(slot), labels));
      if (weight(slot) == 0 && long_sum(weights.row(slot), labels) != 0) {  // a state was loaded
        owners(slot) = argmax(weights.row(slot), labels);
        weight(slot) = weights(slot, owners(slot));
      }
    }
  }

  // The slots that `within` gives.
  std::vector<Index> close_to(double serial, double span) const {
    std::vector<Index> slots;
    for (Index slot : upto(capacity)) {
      if (std::abs(serials(slot) - serial) <= span) slots.push_back(slot);
    }
    return slots;
  }

  // For (channels, C) opinions. A channel is in a mask where its share is not zero.
  Support support(const double* opinions, const Array<double>& shares,
                  const std::vector<Index>& unseen) const {
    CONSTANT("core.beliefs.precedents", SHARPNESS_ALONE);
    const Index rows = shares.size();
    Support found{Array<double>({channels, labels}), Array<double>({rows, kernels, labels}),
                  Array<double>({rows})};
    Array<double> seen_mass({channels + 1, labels});
    std::copy(mass.begin(), mass.end(), seen_mass.begin());
    for (Index slot : unseen) {
      for (Index c : upto(channels)) seen_mass(c, owners(slot)) -= heard(c, slot) * weight(slot);
      seen_mass(channels, owners(slot)) -= weight(slot);
    }

    Array<float> work({2, capacity});
    float *together = work.row(0), *near = work.row(1);
    std::vector<Array<float>> likeness;
    std::vector<Index> used;
    for (Index c : upto(channels)) {
      bool in_any = false;
      for (Index m : upto(rows)) in_any |= shares(m, c) > 0;
      if (!in_any) continue;
      used.push_back(c);
      float* alike = likeness.emplace_back(compare(opinions + c * labels, c)).begin();
      const float* has = heard.row(c);
      kernel(near, alike, float(SHARPNESS_ALONE), 1, weight.begin(), capacity);
      const float usual = long_sum(alike, capacity) / (long_sum(has, capacity) + 1e-6f);
      for (Index slot : upto(capacity)) near[slot] *= has[slot];
      for (Index slot : upto(capacity)) alike[slot] += (1 - has[slot]) * usual;
      for (Index slot : unseen) near[slot] = 0;
      log_ratio(found.alone.row(c), near, seen_mass.row(c));
    }

    for (Index m : upto(rows)) {
      std::vector<const float*> members;
      for (Index u : upto(used.size())) {
        if (shares(m, used[u]) > 0) members.push_back(likeness[u].begin());
      }
      const std::vector<float> even(members.size(), 1.f / std::max<Index>(members.size(), 1));
      combine(together, even.data(), members.data(), members.size(), capacity);
      for (Index slot : unseen) together[slot] -= 1;
      const float nearest = long_max(together, capacity);
      found.nearest(m) = nearest;
      for (Index k : upto(kernels)) {
        kernel(near, together, sharpness(k), nearest, weight.begin(), capacity);
        log_ratio(found.jointly.row(m, k), near, seen_mass.row(channels));
      }
    }
    return found;
  }

 private:
  // (capacity,) How alike an opinion is to each precedent's in its channel.
  Array<float> compare(const double* opinion, Index channel) const {
    std::vector<float> scales(labels);
    std::vector<const float*> rows(labels);
    for (Index label : upto(labels)) {
      scales[label] = std::sqrt(float(opinion[label]));
      rows[label] = roots.row(channel, label);
    }
    Array<float> alike({capacity});
    combine(alike.begin(), scales.data(), rows.data(), labels, capacity);
    return alike;
  }

  // Sums `near` by label into `ratios`, which starts at zero, then does as `_log_ratio`.
  void log_ratio(double* ratios, const float* near, const double* masses) const {
    CONSTANT("core.beliefs.precedents", PSEUDO_COUNT);
    for (Index slot : upto(capacity)) ratios[owners(slot)] += near[slot];
    double all = 0;
    for (Index label : upto(labels)) all += std::max(masses[label], 0.);
    const double usual = (sum(ratios, labels) + 1e-20) / (all + 1e-6);
    for (Index label : upto(labels)) {
      const double expected = std::max(masses[label], 0.) + PSEUDO_COUNT;
      ratios[label] = std::log(float((ratios[label] / usual + PSEUDO_COUNT) / expected));
    }
  }
};

inline void add_precedent(Object self, Object opinions_, Object heard_, Object truth_,
                          Object serial) {
  CONSTANT("core.beliefs.precedents", FADE);
  const Array<const double> opinions(opinions_, {ANY, ANY});
  const Index channels = opinions.size(0), labels = opinions.size(1);
  const Array<const Flag> heard(heard_, {channels});
  const Precedents all(self, channels, labels);
  const Index truth = within(truth_.integer(), labels);
  const Index slot = within(
      std::min_element(all.weight.begin(), all.weight.end()) - all.weight.begin(), all.capacity);
  const Index replaced = std::exchange(all.owners(slot), truth);
  all.weights(slot, replaced) = 0;
  all.serials(slot) = serial.number();
  for (Index c : upto(channels)) {
    all.heard(c, slot) = heard(c);
    for (Index label : upto(labels)) {
      all.roots(c, label, slot) = float(std::sqrt(opinions(c, label)) * heard(c));
    }
  }
  // No other label's mass has changed.
  for (Index c : upto(channels + 1)) all.mass(c, truth) = all.mass(c, replaced) = 0;
  for (Index other : upto(all.capacity)) {
    const Index label = all.owners(other);
    if (label != truth && label != replaced) continue;
    float& weight = all.weights(other, label);
    if (label == truth) weight = other == slot ? 1 : weight / (1 + float(FADE) * weight);
    for (Index c : upto(channels)) all.mass(c, label) += all.heard(c, other) * weight;
    all.mass(channels, label) += weight;
  }
}
TWIN("Precedents.add", add_precedent);
