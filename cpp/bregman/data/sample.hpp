#pragma once

#include "bregman/data/input.hpp"

namespace bregman {

struct Labels {
  IndexSpan codes;        // one for each row of the input; negative where the label is missing
  Values class_weight;    // one for each code
  bool balanced = false;  // whether to give every class the same total weight
};

// The rows of one model, laid out for vector loops: sorted by class, with each class padded to
// whole packs by rows of zero weight. A pack therefore has one label, and no loss needs a mask.
struct Sample {
  static constexpr Index kPadding = -1;

  Indices rows;  // positions in the input, or kPadding
  Vector weight, inverse_weight;
  Indices class_start;  // classes() + 1 offsets into rows
  Indices codes;        // the label of each class that has weight here
  Vector class_total;
  double total = 0;

  Index size() const { return length(rows); }
  Index classes() const { return length(codes); }

  // Rows of zero weight are dropped. Without labels there is a single class.
  void assign(IndexSpan input_rows, const Weights& weights, const Labels* labels);
};

}  // namespace bregman
