// objects/: geometry.py, matching.py, shapes.py and worth.py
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
    for (Index edge : upto(4)) box[edge] = std::min(std::max(box[edge], 0.), limits(edge));
    if (side(box, 0) >= 1 && side(box, 1) >= 1 && !behind(n)) std::copy_n(box, 4, boxes.row(n));
  }
  return Object::tuple(boxes, behind);
}
TWIN("project", project);

inline Object affinities(Object rows_, Object others_, Object other_label_) {
  const Array<const double> rows(rows_, {ANY, WIDTH}), others(others_, {ANY, WIDTH});
  const double other_label = other_label_.number();
  Array<double> found({rows.size(), others.size()});
  for (Index n : upto(rows.size())) {
    for (Index m : upto(others.size())) {
      const double *one = rows.row(n), *other = others.row(m);
      found(n, m) = one[POSED] * other[POSED] > 0 ? nearness(one + SOLID, other + SOLID)
                                                  : overlap(one + BOX, other + BOX);
      if (one[LABEL] != other[LABEL]) found(n, m) *= other_label;
    }
  }
  return std::move(found);
}
TWIN("affinities", affinities);

inline Object fuse(Object self, Object table_, Object trust_) {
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

inline Object describe(Object table_, Object places_, Object priors_) {
  CONSTANT("objects.worth", PIXELS_AT_1_M);
  CONSTANT("objects.worth", MOST_COVERS);
  const Array<const double> table(table_, {ANY, ANY, WIDTH});
  const Index count = table.size(0), channels = table.size(1);
  const Array<const double> places(places_, {count, WIDTH}), priors(priors_, {count, channels});
  const Array<const double> bands(module("mpdf_ros.objects.worth")["BANDS"], {ANY});
  const double least = bands(within(0, bands.size())), most = bands(bands.size() - 1);

  std::vector<double> support(count);
  for (Index k : upto(count)) {
    for (Index c : upto(channels)) support[k] += table(k, c, SCORE);
    if (std::isnan(support[k])) throw std::invalid_argument("a score is NaN");
  }
  std::vector<Index> covers(count);
  std::iota(covers.begin(), covers.end(), 0);
  std::stable_sort(covers.begin(), covers.end(),
                   [&](Index one, Index other) { return support[one] > support[other]; });
  covers.resize(std::min(count, Index(MOST_COVERS)));

  Array<double> features({count, channels, 4 + bands.size()});
  for (Index k : upto(count)) {
    const double *place = places.row(k), *box = place + BOX;
    double cover = 0;
    for (Index other : covers) {
      if (support[other] > support[k]) cover = std::max(cover, overlap(box, places.row(other) + BOX));
    }
    const double distance = std::hypot(place[SOLID], place[SOLID + 1]);
    const double height = place[BOXED] > 0 ? side(box, 1) + 1e-3 : PIXELS_AT_1_M / (distance + 1e-3);
    const double size = std::min(std::max(std::log2(height), least), most);
    for (Index c : upto(channels)) {
      double *own = features.row(k, c), apart = 0;
      const bool saw = table(k, c, SCORE) > 0;
      for (Index edge : upto(4)) {
        apart += std::abs(table(k, c, BOX + edge) - box[edge]) / (side(box, edge) + 1);
      }
      own[0] = 1;
      own[1] = priors(k, c) * saw / 3;
      own[2] = std::min(1.25 * apart, 2.) * saw;
      own[3] = 3 * cover;
      for (Index b : upto(bands.size())) own[4 + b] = std::max(1 - std::abs(size - bands(b)), 0.);
    }
  }
  return std::move(features);
}
TWIN("describe", describe);

}  // namespace objects
