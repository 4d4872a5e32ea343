// objects/: what a frame goes through between its messages and its vote
#pragma once

#include <numeric>

#include "rows.hpp"

namespace objects {

// The columns of a row, as in sightings.py, and those of a solid, as in geometry.py.
enum : Index { SCORE, LABEL, BOXED, POSED, BOX, SOLID = 8, DRAWN = 18, WIDTH = 22 };
enum : Index { SIZE = 3, TURN = 6, SOLID_WIDTH = 10 };

inline Index label_of(const double* row, Index labels) {
  return within(row[LABEL] >= 0 && row[LABEL] < labels ? Index(row[LABEL]) : -1, labels);
}

// The width for an even edge, and the height for an odd one.
inline double side(const double* box, Index edge) { return box[2 + edge % 2] - box[edge % 2]; }

inline void clip(double* box, const Array<const double>& limits) {
  for (Index edge : upto(4)) box[edge] = std::min(std::max(box[edge], 0.), limits(edge));
}

inline double overlap(const double* one, const double* other) {
  double both = 1;
  for (Index axis : upto(2)) {
    const double end = std::min(one[2 + axis], other[2 + axis]);
    both *= std::max(end - std::max(one[axis], other[axis]), 0.);
  }
  return both / (side(one, 0) * side(one, 1) + (side(other, 0) * side(other, 1) + 1e-9) - both);
}

inline double nearness(const double* one, const double* other) {
  CONSTANT("objects.geometry", REACH_M);
  const double lengths = std::max(one[3], one[4]) + std::max(other[3], other[4]);
  const double apart = std::hypot(one[0] - other[0], one[1] - other[1]);
  return std::max(1 - apart / (REACH_M + lengths / 4), 0.);
}

inline void move(double* point, const double* transform) {
  const double was[] = {point[0], point[1], point[2]};
  for (Index i : upto(3)) point[i] = dot(transform + 4 * i, was, 3) + transform[4 * i + 3];
}

// Of a solid, in the order of `_CORNERS`.
inline void corner(double* point, const double* solid, Index number) {
  const double *q = solid + TURN, w = q[3];
  double v[3];
  for (Index i : upto(3)) v[i] = ((number >> (2 - i) & 1) - 0.5) * solid[SIZE + i];
  for (Index i : upto(3)) {
    const double spin = q[(i + 1) % 3] * v[(i + 2) % 3] - q[(i + 2) % 3] * v[(i + 1) % 3];
    point[i] = (w * w - dot(q, q, 3)) * v[i] + 2 * (dot(q, v, 3) * q[i] + w * spin) + solid[i];
  }
}

inline Object project(Object solids_, Object transform_, Object projection_, Object limits_) {
  CONSTANT("objects.geometry", NEAREST_M);
  const Array<const double> solids(solids_, {ANY, SOLID_WIDTH}), transform(transform_, {4, 4});
  const Array<const double> projection(projection_, {3, 4}), limits(limits_, {4});
  const Array<double> boxes({solids.size(), 4});
  const Array<Flag> behind({solids.size()});
  for (Index n : upto(solids.size())) {
    double box[] = {INFINITY, INFINITY, -INFINITY, -INFINITY}, depth = 0, point[3];
    for (Index number : upto(8)) {
      corner(point, solids.row(n), number);
      move(point, transform.begin());
      if (number == 0 || number == 7) depth += point[2];
      point[2] = std::max(point[2], NEAREST_M);
      move(point, projection.begin());
      for (Index axis : upto(2)) {
        box[axis] = std::min(box[axis], point[axis] / point[2]);
        box[2 + axis] = std::max(box[2 + axis], point[axis] / point[2]);
      }
    }
    behind(n) = depth <= 0;
    clip(box, limits);
    if (side(box, 0) >= 1 && side(box, 1) >= 1 && !behind(n)) std::copy_n(box, 4, boxes.row(n));
  }
  return Object::tuple(boxes, behind);
}
TWIN("project", project);

inline double affinity(const double* one, const double* other, double other_label) {
  const double alike = one[POSED] * other[POSED] > 0 ? nearness(one + SOLID, other + SOLID)
                                                     : overlap(one + BOX, other + BOX);
  return one[LABEL] == other[LABEL] ? alike : alike * other_label;
}

inline Object affinities(Object rows_, Object others_, Object other_label_) {
  const Array<const double> rows(rows_, {ANY, WIDTH}), others(others_, {ANY, WIDTH});
  const double other_label = other_label_.number();
  Array<double> found({rows.size(), others.size()});
  for (Index n : upto(rows.size())) {
    for (Index m : upto(others.size())) {
      found(n, m) = affinity(rows.row(n), others.row(m), other_label);
    }
  }
  return std::move(found);
}
TWIN("affinities", affinities);

inline Object match(Object seen, Object channels_) {
  CONSTANT("objects.matching", OTHER_LABEL);
  CONSTANT("objects.matching", LEAST_AFFINITY);
  const Object solve = module("mpdf_ros.objects.matching")["linear_sum_assignment"];
  const Index channels = channels_.integer(), speakers = seen.length();
  std::vector<Array<const double>> said;
  std::vector<std::vector<Index>> found;
  std::vector<const double*> first;
  for (Index speaker : upto(speakers)) {
    const auto& rows = said.emplace_back(seen.item(speaker).item(1), Shape{ANY, WIDTH});
    auto& places = found.emplace_back(rows.size(), -1);
    const Array<double> merits({rows.size(), Index(first.size())});
    for (Index n : upto(rows.size())) {
      for (Index m : upto(first.size())) {
        const double merit = affinity(rows.row(n), first[m], OTHER_LABEL);
        merits(n, m) = merit >= LEAST_AFFINITY ? merit : 0;
      }
    }
    if (std::any_of(merits.begin(), merits.end(), [](double merit) { return merit > 0; })) {
      const Object pairs = solve(merits, Object::of(true));
      const Array<const Integer> paired(pairs.item(0), {ANY}), to(pairs.item(1), {paired.size()});
      for (Index pair : upto(paired.size())) {
        const Index n = within(paired(pair), rows.size()), m = within(to(pair), first.size());
        if (merits(n, m) > 0) places[n] = m;
      }
    }
    for (Index n : upto(rows.size())) {
      if (places[n] >= 0) continue;
      places[n] = first.size();
      first.push_back(rows.row(n));
    }
  }
  const Array<double> table({Index(first.size()), channels, WIDTH});
  const Array<Integer> numbers({table.size(), channels});
  std::fill(numbers.begin(), numbers.end(), -1);
  for (Index speaker : upto(speakers)) {
    const Index channel = within(seen.item(speaker).item(0).integer(), channels);
    for (Index n : upto(said[speaker].size())) {
      std::copy_n(said[speaker].row(n), WIDTH, table.row(found[speaker][n], channel));
      numbers(found[speaker][n], channel) = n;
    }
  }
  return Object::tuple(table, numbers);
}
TWIN("match", match);

inline void correct(Object self, Object channel_, Object rows_) {
  const Array<const double> bias(self["_bias"], {ANY, ANY, 4});
  const Array<double> rows(rows_, {ANY, WIDTH});
  const Index channel = within(channel_.integer(), bias.size());
  for (Index n : upto(rows.size())) {
    double* box = rows.row(n) + BOX;
    const double sides[] = {side(box, 0), side(box, 1)};
    const double* own = bias.row(channel, label_of(rows.row(n), bias.size(1)));
    for (Index edge : upto(4)) box[edge] += own[edge] * sides[edge % 2];
  }
}
TWIN("Shapes.correct", correct);

inline Object fuse(Object self, Object table_, Object trust_, Object limits) {
  CONSTANT("objects.shapes", PROJECTED);
  const Array<const double> variance(self["_variance"], {ANY, ANY, 4});
  const Index channels = variance.size(0), labels = variance.size(1);
  const Array<const double> table(table_, {ANY, channels, WIDTH}), trust(trust_, {channels});
  Array<double> places({table.size(), WIDTH});
  std::vector<double> weights(channels);
  for (Index k : upto(table.size())) {
    double* place = places.row(k);
    for (Index c : upto(channels)) weights[c] = table(k, c, SCORE) * trust(c);
    std::copy_n(table.row(k, argmax(weights.data(), channels)), WIDTH, place);

    double sums[4] = {}, totals[4] = {};
    for (Index c : upto(channels)) {
      const double* row = table.row(k, c);
      const double weight = weights[c] * row[BOXED] * (1 - (1 - PROJECTED) * row[POSED]);
      for (Index edge : upto(4)) {
        const double share = weight / variance(c, label_of(row, labels), edge);
        sums[edge] += share * row[BOX + edge];
        totals[edge] += share;
      }
      weights[c] *= row[POSED];
    }
    for (Index edge : upto(4)) place[BOX + edge] = sums[edge] / (totals[edge] + 1e-300);
    if (!limits.none()) clip(place + BOX, {limits, {4}});
    place[BOXED] = totals[0] > 0;

    const double* best = table.row(k, argmax(weights.data(), channels));
    place[POSED] = best[POSED];
    std::copy_n(best + SOLID, SOLID_WIDTH, place + SOLID);
    std::fill_n(place + SOLID, TURN, 0.);
    const double total = sum(weights.data(), channels) + 1e-300;
    for (Index c : upto(channels)) {
      add_scaled(place + SOLID, weights[c] / total, table.row(k, c) + SOLID, TURN);
    }
  }
  return std::move(places);
}
TWIN("Shapes.fuse", fuse);

// `_cover`
inline std::vector<double> covers(const Array<const double>& table,
                                  const Array<const double>& places) {
  CONSTANT("objects.worth", MOST_COVERS);
  const Index count = table.size();
  std::vector<double> support(count), cover(count);
  for (Index k : upto(count)) {
    for (Index c : upto(table.size(1))) support[k] += table(k, c, SCORE);
    if (std::isnan(support[k])) throw std::invalid_argument("a score is NaN");
  }
  std::vector<Index> best(count);
  std::iota(best.begin(), best.end(), 0);
  std::stable_sort(best.begin(), best.end(),
                   [&](Index one, Index other) { return support[one] > support[other]; });
  best.resize(std::min(count, Index(MOST_COVERS)));
  for (Index k : upto(count)) {
    for (Index other : best) {
      if (support[other] <= support[k]) break;
      cover[k] = std::max(cover[k], 3 * overlap(places.row(k) + BOX, places.row(other) + BOX));
    }
  }
  return cover;
}

inline double misfit(const double* box, const double* fused) {
  double apart = 0;
  for (Index edge : upto(4)) apart += std::abs(box[edge] - fused[edge]) / (side(fused, edge) + 1);
  return std::min(1.25 * apart, 2.);
}

inline double height(const double* place) {
  CONSTANT("objects.worth", PIXELS_AT_1_M);
  if (place[BOXED] > 0) return side(place + BOX, 1) + 1e-3;
  return PIXELS_AT_1_M / (std::hypot(place[SOLID], place[SOLID + 1]) + 1e-3);
}

inline Object evidence(Object self, Object table_, Object places_) {
  CONSTANT("objects.worth", SUREST);
  const Object home = module("mpdf_ros.objects.worth");
  const Array<const double> missed(self["_missed"], {ANY}), bands(home["BANDS"], {ANY});
  const Index channels = missed.size(), last = within(bands.size() - 1, bands.size());
  const Array<const double> table(table_, {ANY, channels, WIDTH});
  const Array<const double> places(places_, {table.size(), WIDTH});
  const Index count = table.size();
  const Array<Integer> labels({count, channels});
  const Array<Flag> saw({count, channels});
  const Array<double> priors({count, channels}), features({count, channels, 4 + bands.size()});
  const std::vector<double> cover = covers(table, places);
  for (Index k : upto(count)) {
    const double* place = places.row(k);
    const double size = std::min(std::max(std::log2(height(place)), bands(0)), bands(last));
    for (Index c : upto(channels)) {
      const double* row = table.row(k, c);
      const bool seen = row[SCORE] > 0;
      saw(k, c) = seen;
      const double chance = seen ? row[SCORE] * (2 * SUREST - 1) + (1 - SUREST) : missed(c);
      labels(k, c) = label_of(seen ? row : place, NPY_MAX_INT);
      priors(k, c) = std::log(chance / (1 - chance));
      double* own = features.row(k, c);
      own[0] = 1;
      own[1] = seen ? priors(k, c) / 3 : 0;
      own[2] = seen ? misfit(row + BOX, place + BOX) : 0;
      own[3] = cover[k];
      for (Index b : upto(bands.size())) own[4 + b] = std::max(1 - std::abs(size - bands(b)), 0.);
    }
  }
  return home["Evidence"](labels, saw, priors, features);
}
TWIN("Worth.evidence", evidence);

inline Object opinions(Object self, Object evidence, Object heard_) {
  const Array<const double> features(evidence["features"], {ANY, ANY, ANY});
  const Index count = features.size(0), channels = features.size(1), width = features.size(2);
  const Array<const double> weights(self["_weights"], {channels, ANY, 2, width});
  const Array<const double> priors(evidence["priors"], {count, channels});
  const Array<const Integer> labels(evidence["labels"], {count, channels});
  const Array<const Flag> saw(evidence["saw"], {count, channels}), heard(heard_, {count, channels});
  const Index answers = weights.size(1);
  Array<double> found({count, channels, answers});
  for (Index k : upto(count)) {
    for (Index c : upto(channels)) {
      if (!heard(k, c)) continue;
      const Index label = within(labels(k, c), answers);
      const double* own = weights.row(c, label) + (saw(k, c) ? width : 0);
      found(k, c, label) = 1 / (1 + std::exp(-priors(k, c) - dot(own, features.row(k, c), width)));
      found(k, c, answers - 1) = 1 - found(k, c, label);
    }
  }
  return std::move(found);
}
TWIN("Worth.opinions", opinions);

inline Object swap_labels(Object opinions_) {
  const Array<const double> opinions(opinions_, {ANY, ANY, ANY});
  const Index count = opinions.size(0), channels = opinions.size(1), answers = opinions.size(2);
  const Array<double> swapped({count, channels, answers});
  const Array<Integer> orders({count, answers});
  std::copy(opinions.begin(), opinions.end(), swapped.begin());
  for (Index k : upto(count)) {
    std::vector<double> support(within(answers - 1, answers));
    for (Index c : upto(channels)) add_scaled(support.data(), 1., opinions.row(k, c), answers - 1);
    const Index own = argmax(support.data(), answers - 1);
    std::iota(orders.row(k), orders.row(k) + answers, 0);
    std::swap(orders(k, 0), orders(k, own));
    for (Index c : upto(channels)) std::swap(swapped(k, c, 0), swapped(k, c, own));
  }
  return Object::tuple(swapped, orders);
}
TWIN("swap_labels", swap_labels);

inline Object restore_labels(Object votes_, Object swapped_, Object orders_) {
  const Array<const double> votes(votes_, {ANY, ANY});
  const Index answers = votes.size(1);
  const Array<const double> swapped(swapped_, {ANY, ANY, answers});
  const Array<const Integer> orders(orders_, {swapped.size(), answers});
  Array<double> shares({votes.size(), answers});
  for (Index m : upto(votes.size())) {
    const Index k = swapped.size() == 1 ? 0 : within(m, swapped.size());
    for (Index label : upto(answers)) {
      const Index shown = within(orders(k, label), answers);
      bool proposed = shown == answers - 1;
      for (Index c : upto(swapped.size(1))) proposed |= swapped(k, c, shown) != 0;
      shares(m, label) = votes(m, shown) * proposed + 1e-12;
    }
    const double total = sum(shares.row(m), answers);
    for (Index label : upto(answers)) shares(m, label) /= total;
  }
  return std::move(shares);
}
TWIN("restore_labels", restore_labels);

}  // namespace objects
