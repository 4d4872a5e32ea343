// objects/screening.py, placing.py and geometry.py: from a message to rows.
#pragma once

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

// False unless `given` is so many numbers.
inline bool read(double* numbers, const Object& given, Index count) {
  if (given.length() != count) return false;
  for (Index i : upto(count)) numbers[i] = given.item(i).number();
  return true;
}

inline bool sound(const Object& event, Index known) {
  CONSTANT("objects.screening", FAR);
  CONSTANT("objects.screening", THINNEST);
  const Object labels = event["labels"], scores = event["scores"];
  const Object boxes = event["boxes"], solids = event["solids"];
  const Index count = labels.length();
  bool fine = !(boxes.none() && solids.none());
  for (const Object& column : {scores, boxes, solids}) {
    fine &= column.none() || column.length() == count;
  }
  for (Index n = 0; fine && n < count; ++n) {
    const double label = labels.item(n).number(), score = scores.item(n).number();
    double v[SOLID_WIDTH] = {};
    fine = label >= 0 && label < known && score > 0 && score <= 1;
    if (!boxes.none()) {
      fine &= read(v, boxes.item(n), 4);
      for (Index i : upto(2)) {
        fine &= -FAR < v[i] && v[i] < v[2 + i] - THINNEST && v[2 + i] - THINNEST < FAR;
      }
    }
    if (!solids.none()) {
      fine &= read(v, solids.item(n), SOLID_WIDTH) && dot(v, v, SOLID_WIDTH) < FAR * FAR;
      for (Index i : upto(3)) fine &= v[SIZE + i] > THINNEST;
    }
  }
  return fine;
}

inline Object is_sound(Object event, Object labels) {
  return Object::of(sound(event, labels.integer()));
}
TWIN("is_sound", is_sound);

inline Object rows_of(Object event) {
  const Object labels = event["labels"], scores = event["scores"];
  const Object boxes = event["boxes"], solids = event["solids"];
  Array<double> rows({labels.length(), WIDTH});
  for (Index n : upto(rows.size())) {
    double *row = rows.row(n), *turn = row + SOLID + TURN;
    row[SCORE] = scores.item(n).number();
    row[LABEL] = labels.item(n).number();
    row[BOXED] = !boxes.none() && read(row + BOX, boxes.item(n), 4);
    std::copy_n(row + BOX, 4, row + DRAWN);
    if (solids.none() || !read(row + SOLID, solids.item(n), SOLID_WIDTH)) continue;
    row[POSED] = row[SOLID + SIZE] > 0;
    turn[3] += 1e-12;
    const double norm = std::sqrt(dot(turn, turn, 4) + 1e-300);
    for (Index i : upto(4)) turn[i] /= norm;
  }
  return std::move(rows);
}
TWIN("rows_of", rows_of);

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

inline Object recognisable(Object places_, Object knows_, Object in_image, Object in_space) {
  const Array<const double> places(places_, {ANY, WIDTH});
  const Array<const Flag> knows(knows_, {ANY});
  Array<Flag> able({places.size()});
  for (Index k : upto(places.size())) {
    const double placed = in_image.truth() * places(k, BOXED) + in_space.truth() * places(k, POSED);
    able(k) = knows(label_of(places.row(k), knows.size())) && placed > 0;
  }
  return std::move(able);
}
TWIN("recognisable", recognisable);

}  // namespace objects
