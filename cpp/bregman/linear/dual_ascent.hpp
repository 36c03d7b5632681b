#pragma once

#include "bregman/base/buffer.hpp"
#include "bregman/linear/dual_bound.hpp"

namespace bregman {

// Dual coordinate updates, one row at a time, with no Hessian. The intercept's constraint (dual
// variables sum to zero) couples the rows, so it is kept by an augmented Lagrangian whose
// multiplier is the intercept itself.
class DualAscent {
 public:
  // Continues from an evaluated fit, until the settings are met or the gap stops shrinking.
  void solve(const LinearProblem& problem, const LinearSettings& settings, Fit& fit);

 private:
  void read_rows(const LinearProblem& problem, IndexSpan columns);
  void shift_row(const LinearProblem& problem, Index row, const Vector& change);
  void update_row(const LinearProblem& problem, Index row);

  // The stored entries of the design, by row. Offsets are folded into the intercept.
  Indices row_start_;
  struct Entry {
    Index column;
    double value;
  };
  Buffer<Entry> entries_;
  Vector offsets_, stiffness_;
  double intercept_step_ = 0;

  Matrix dual_;     // rows by scores, weighted
  Matrix weights_;  // scores by columns, always -C X' dual_ apart from the intercept
  Vector scores_, change_;
  DualBound bound_;
};

}  // namespace bregman
