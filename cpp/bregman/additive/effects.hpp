#pragma once

#include "bregman/additive/bins.hpp"
#include "bregman/data/row_products.hpp"

namespace bregman {

// One fitted variable, for prediction.
struct Effects {
  Bins bins;
  const double* values;  // `width` scores for each slot in turn
  Index width;

  // Adds the effects of some rows of a dense column to out[row * stride + score].
  void add(const Features& features, Index column, RowRun run, double* out, Index stride) const;
};

}  // namespace bregman
