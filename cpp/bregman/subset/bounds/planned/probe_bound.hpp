#pragma once

#include "bregman/subset/bounds/planned/region.hpp"
#include "bregman/subset/bounds/planned/tiles.hpp"
#include "bregman/subset/cut.hpp"

namespace bregman {

// The bound of DualBound, from a probe's sums alone and with margins for single precision.
//
// The gradient a at the probe's scores z is in the conjugate's domain, and by Fenchel's equality
// its constant is loss - a . z. Its sums over the rows are not quite zero, as the free intercept
// requires, so a little of it is exchanged for the loss's reserves, whose correlations are known.
class ProbeBound {
 public:
  // The probe must have been evaluated on the region's columns.
  double evaluate(const SubsetProblem& problem, const Tiles& tiles, const Region& region,
                  const Probe& probe);

  // What rounding alone took off the last bound, roughly.
  double margin() const { return margin_; }

 private:
  void read_correlations(const LinearProblem& linear, const Probe& probe);
  double dual_constant(const LinearProblem& linear, const Probe& probe);
  double balance(const Tiles& tiles, IndexSpan columns, double constant);

  Matrix correlation_;  // a column for each class, where two classes have one score's opposites
  Matrix of_scores_;
  Vector doubt_, prices_, surplus_, deficit_;
  double margin_ = 0;
  Cut cut_;
};

}  // namespace bregman
