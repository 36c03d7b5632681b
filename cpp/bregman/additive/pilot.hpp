#pragma once

#include "bregman/additive/binned_design.hpp"
#include "bregman/additive/partition.hpp"
#include "bregman/linear/problem.hpp"

namespace bregman {

// The loss's first two derivatives in each row, at some scores.
struct RowModel {
  RowModel(const LinearProblem& problem, const LossState& state);

  Matrix gradient;
  Vector curvature;  // the mean over the scores
  // The variance of the gradient over the curvature: 1 for classes, and the noise's for a number.
  double dispersion = 1;
};

// What a fit on all the fine bins says of each variable.
class Pilot {
 public:
  Pilot(const LinearProblem& problem, const BinnedDesign& design, const Fit& fit);

  // The variable's fitted effect, which the ridge has smoothed.
  Profile fitted(Index v) const;
  // The rows' own evidence on it, with the other variables held at their fitted effects.
  Profile beside_others(Index v) const;
  // The rows' evidence on it in a model of no other variable.
  Profile alone(Index v) const;

 private:
  Profile evidence(Index v, const RowModel& rows) const;

  const BinnedDesign& design_;
  Matrix weights_;
  RowModel at_fit_, at_intercept_;
};

}  // namespace bregman
