// A ridge for each column, learned from a fit by empirical Bayes.
#pragma once

#include "bregman/base/interrupt.hpp"
#include "bregman/base/types.hpp"

namespace bregman {

// One variable's part of a fit, with every other variable held where it is.
struct VariableFit {
  Matrix products;  // of its columns, under the loss's curvature
  Matrix weights;   // columns by scores
  double C;
  double dispersion;  // the variance of the loss's gradient, over its curvature
  Index free_scores;
};

// What to multiply each column by, so that one ridge shrinks a weak variable more than a strong
// one, and lets a curve turn sharply only where the rows demand it.
Vector adapted_scales(const VariableFit& fit, const Watch& watch);

}  // namespace bregman
