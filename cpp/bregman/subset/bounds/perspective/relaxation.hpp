#pragma once

#include "bregman/linear/dual_bound.hpp"
#include "bregman/subset/cut.hpp"
#include "bregman/subset/node.hpp"

namespace bregman {

// A node's convex relaxation. Each free group j has a share z_j in [0, 1], the shares sum to the
// node's places, and the ridge |w_j|^2 becomes its perspective |w_j|^2 / z_j. The free groups'
// charges and conflicts are left out of it, but its cut has those charges.
class Relaxation {
 public:
  // Stop once the bound reaches the cutoff. Otherwise stop as soon as it clearly cannot, or, if an
  // accuracy is given, once the relative gap is within it.
  struct Goal {
    double cutoff;
    double accuracy = 0;
  };
  static constexpr double kSolved = 1e-7;  // a relative gap at which nothing is left to gain

  void assign(const SubsetProblem& problem, const Node& node, Goal goal);

  // The least penalty of these weights over all shares, with the fixed groups' charge.
  double penalty(const Matrix& weights);
  // Replaces v by the minimiser of penalty(w) + |w - v|^2 / (2 step), and returns its penalty.
  double shrink(Matrix& v, double step);

  // The cut that a correlation X' a and a dual constant would give. It only steers.
  const Cut& predict(double constant, const Matrix& correlation);
  // Keeps a certified dual bound on `columns`, if it is the best so far.
  void record(const DualBound& dual);

  // Whether a solver should stop, given its primal value and a lower estimate of the optimum.
  bool is_decided(double primal, double dual) const;
  // Whether a predicted cut would prune the node, fix a group, or serve the goal.
  bool is_worth_certifying(const Cut& predicted) const;

  const SubsetProblem* problem = nullptr;
  Goal goal{};
  Indices columns;  // the fixed ones first
  Index fixed_columns = 0, places = 0;
  IndexSpan free;

  // Results. Importance ranks the free groups for branching.
  double bound = 0;
  Cut cut;
  Vector importance;

 private:
  void find_shares(const Matrix& v, double offset);

  Cut predicted_;
  Vector by_column_, norms_, shares_;
  double multiplier_ = 1, fixed_charge_ = 0;
};

}  // namespace bregman
