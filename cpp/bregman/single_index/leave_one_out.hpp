// Estimates how a fit would do on new rows, from the training rows alone and without splitting
// them.
#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// Each row's scores, had one unit of its weight been left out of the fit: a Newton step from the
// optimum. `gradient` and `curvature` are the weighted loss's derivatives in each score. Classes
// are treated one at a time, so this needs one square matrix of the columns and no more.
Matrix left_out_scores(const LinearProblem& problem, const Fit& fit, const Matrix& gradient,
                       const Matrix& curvature);

struct Tempering {
  double factor;  // at most 1
  double loss, untempered_loss;
};

// The factor by which to pull scores towards `center` so that their loss is least.
Tempering temper(const LinearProblem& problem, const Matrix& scores, const Matrix& center);

}  // namespace bregman
