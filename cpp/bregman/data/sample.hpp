#pragma once

#include <algorithm>

#include "bregman/data/input.hpp"

namespace bregman {

struct Labels {
  IndexSpan codes;           // one for each row of the input; negative where the label is missing
  Values class_weight;       // one for each code
  bool balanced = false;     // whether to give every class the same total weight
  bool keep_absent = false;  // whether a class with no rows still counts, so that one may be alone
};

// All the rows of a call. They have labels or a numeric target.
struct Observations {
  Features features;
  Weights weights;
  Labels labels;
  Values target;

  bool has_labels() const { return !labels.class_weight.empty(); }
};

// The rows of one model, laid out for vector loops: sorted by class, with each class padded to
// whole packs by rows of zero weight. A pack therefore has one label, and no loss needs a mask.
struct Sample {
  static constexpr Index kPadding = -1;

  Indices rows;  // positions in the input, or kPadding
  Vector weight, inverse_weight;
  Vector target;        // empty for classes. Padding repeats the first row's
  Indices class_start;  // classes() + 1 offsets into rows
  Indices codes;        // the label of each class that has weight here
  Vector class_factor;  // the class weight that each class's rows were given
  Vector class_total;
  double total = 0;

  Index size() const { return length(rows); }
  Index classes() const { return length(codes); }
  Index class_size(Index label) const { return class_start[label + 1] - class_start[label]; }
  Index label_of(Index row) const {
    return std::ranges::upper_bound(class_start, row) - class_start.begin() - 1;
  }
  double target_mean() const;

  // Rows of zero weight are dropped. Without labels there is a single class.
  void assign(IndexSpan input_rows, const Weights& weights, const Labels* labels,
              Values targets = {});
};

}  // namespace bregman
