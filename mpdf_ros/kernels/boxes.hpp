// boxes.py
#pragma once

#include "arrays.hpp"

enum : Index { SCORE, LABEL, BOXED, POSED, BOX, SOLID = 8, IMAGE = 22, WIDTH = 24 };
enum : Index { SIZE = 3, TURN = 6, SOLID_WIDTH = 10 };

inline double side(const double* box, Index edge) { return box[2 + edge % 2] - box[edge % 2]; }

inline double overlap(const double* a, const double* b) {
  double both = 1;
  EACH(i, 2) both *= std::max(std::min(a[2 + i], b[2 + i]) - std::max(a[i], b[i]), 0.);
  return both / ((a[2] - a[0]) * (a[3] - a[1]) + ((b[2] - b[0]) * (b[3] - b[1]) + 1e-9) - both);
}

inline double nearness(const double* one, const double* other, double reach) {
  const double *a = one + SOLID, *b = other + SOLID;
  const double far = reach + (std::max(a[3], a[4]) + std::max(b[3], b[4])) / 4;
  return std::max(1 - std::hypot(a[0] - b[0], a[1] - b[1]) / far, 0.);
}

// `measure` of each row of one array with each of the other, and that one's number.
template <typename Measure>
Floats pairwise(const Floats& ones, const Floats& others, Index width, Measure measure) {
  const Index n = ones.shape(0), m = others.shape(0);
  const double *a = shaped(ones, {n, width}), *b = shaped(others, {m, width});
  Floats found({n, m});
  double* cell = found.mutable_data();
  EACH(i, n) EACH(j, m) cell[i * m + j] = measure(a + i * width, b + j * width, j);
  return found;
}

inline Floats overlaps(const Floats& boxes, const Floats& others) {
  return pairwise(boxes, others, 4, [](auto a, auto b, Index) { return overlap(a, b); });
}

inline Floats affinities(const Floats& rows, const Floats& others, double other_label,
                         double reach) {
  return pairwise(rows, others, WIDTH, [=](const double* one, const double* other, Index) {
    const double alike = one[POSED] * other[POSED] > 0
                             ? nearness(one, other, reach)
                             : overlap(one + BOX, other + BOX) * (one[IMAGE] == other[IMAGE]);
    return one[LABEL] == other[LABEL] ? alike : alike * other_label;
  });
}

inline Floats continuity(const Floats& rows, const Floats& others, const Floats& leeway_,
                         double other_label, double least) {
  const double* leeway = shaped(leeway_, {others.shape(0), 2});
  return pairwise(rows, others, WIDTH, [=](const double* one, const double* other, Index j) {
    double a[4], b[4];
    EACH(edge, 4) {
      const double pad = side(other + BOX, edge) * leeway[2 * j] * (edge < 2 ? -0.5 : 0.5);
      a[edge] = one[BOX + edge] + pad, b[edge] = other[BOX + edge] + pad;
    }
    const double shared = overlap(a, b) * one[BOXED] * other[BOXED] * (one[IMAGE] == other[IMAGE]);
    const double near = nearness(one, other, leeway[2 * j + 1]) * one[POSED] * other[POSED];
    const double alike = 1 - (1 - shared) * (1 - near);
    const double found = one[LABEL] == other[LABEL] ? alike : alike * other_label;
    return found >= least ? found : 0;
  });
}

inline void move(double* point, const double* transform) {
  const double was[] = {point[0], point[1], point[2]};
  EACH(i, 3) point[i] = dot(transform + 4 * i, was, 3) + transform[4 * i + 3];
}

// Of a solid, in the order of `corners`.
inline void corner(double* point, const double* solid, Index number) {
  const double *q = solid + TURN, w = q[3];
  double v[3];
  EACH(i, 3) v[i] = ((number >> (2 - i) & 1) - 0.5) * solid[SIZE + i];
  EACH(i, 3) {
    const double spin = q[(i + 1) % 3] * v[(i + 2) % 3] - q[(i + 2) % 3] * v[(i + 1) % 3];
    point[i] = (w * w - dot(q, q, 3)) * v[i] + 2 * (dot(q, v, 3) * q[i] + w * spin) + solid[i];
  }
}

inline py::tuple project(const Floats& solids_, const Floats& transform_, const Floats& projection_,
                         const Floats& limits_, double nearest) {
  const Index count = solids_.shape(0);
  const double *solids = shaped(solids_, {count, SOLID_WIDTH}), *limits = shaped(limits_, {4});
  const double *transform = shaped(transform_, {4, 4}), *projection = shaped(projection_, {3, 4});
  Floats boxes = zeros({count, 4});
  Flags behind(count);
  EACH(n, count) {
    double box[] = {INFINITY, INFINITY, -INFINITY, -INFINITY}, depth = 0, point[3];
    EACH(number, 8) {
      corner(point, solids + n * SOLID_WIDTH, number);
      move(point, transform);
      if (number == 0 || number == 7) depth += point[2];
      point[2] = std::max(point[2], nearest);
      move(point, projection);
      EACH(axis, 2) {
        box[axis] = std::min(box[axis], point[axis] / point[2]);
        box[2 + axis] = std::max(box[2 + axis], point[axis] / point[2]);
      }
    }
    behind.mutable_data()[n] = depth <= 0;
    EACH(edge, 4) box[edge] = std::min(std::max(box[edge], 0.), limits[edge]);
    if (box[2] - box[0] >= 1 && box[3] - box[1] >= 1 && depth > 0) {
      std::copy_n(box, 4, boxes.mutable_data() + 4 * n);
    }
  }
  return py::make_tuple(boxes, behind);
}

inline Floats fuse(const Floats& table_, const Floats& variance_, double projected) {
  const Index count = table_.shape(0), channels = table_.shape(1), labels = variance_.shape(1);
  const double* table = shaped(table_, {count, channels, WIDTH});
  const double* variance = shaped(variance_, {channels, labels, 4});
  require(channels > 0);
  Floats places({count, Index(WIDTH)});
  std::vector<double> weights(channels);
  EACH(k, count) {
    const double* rows = table + k * channels * WIDTH;
    const auto best = [&] {
      return rows + WIDTH * (std::max_element(weights.begin(), weights.end()) - weights.begin());
    };
    double *place = places.mutable_data() + k * WIDTH, sums[4] = {}, totals[4] = {};
    EACH(c, channels) weights[c] = rows[c * WIDTH + SCORE];
    std::copy_n(best(), WIDTH, place);
    EACH(c, channels) {
      const double* row = rows + c * WIDTH;
      require(row[LABEL] >= 0 && row[LABEL] < labels);
      const double weight = weights[c] * row[BOXED] * (1 - (1 - projected) * row[POSED]);
      EACH(edge, 4) {
        const double share = weight / variance[(c * labels + Index(row[LABEL])) * 4 + edge];
        sums[edge] += share * row[BOX + edge];
        totals[edge] += share;
      }
      weights[c] *= row[POSED];
    }
    EACH(edge, 4) place[BOX + edge] = sums[edge] / (totals[edge] + 1e-300);
    place[BOXED] = totals[0] > 0;
    place[POSED] = best()[POSED];
    std::copy_n(best() + SOLID, SOLID_WIDTH, place + SOLID);
    std::fill_n(place + SOLID, TURN, 0.);
    const double total = sum(weights.data(), channels) + 1e-300;
    EACH(c, channels) add_scaled(place + SOLID, weights[c] / total, rows + c * WIDTH + SOLID, TURN);
  }
  return places;
}
