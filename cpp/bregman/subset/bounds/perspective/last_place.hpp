#pragma once

#include "bregman/subset/bounds/perspective/newton_relaxation.hpp"
#include "bregman/subset/bounds/source.hpp"

namespace bregman {

// Rules out candidates for a node's last place without fitting any. The node's expansion
// predicts which are too weak even if a whole bundle of them is added at once, and then one dual
// bound, taken at that prediction, covers every member of the bundle.
class LastPlaceScreen {
 public:
  // Removes from the node the free groups that it closes.
  void run(const SubsetProblem& problem, Node& node, double cutoff, Outcome& outcome);

 private:
  void assemble(const SubsetProblem& problem, const Node& node, IndexSpan added, Matrix& hessian);
  double minimise(const SubsetProblem& problem, const Node& node, IndexSpan added);
  void predict_gains(const SubsetProblem& problem, const Node& node);
  void fill_bundle(const SubsetProblem& problem, const Node& node, double base, double room);
  double certify(const SubsetProblem& problem, const Node& node, IndexSpan added);

  // Of the fixed groups and those last added.
  Indices columns_, positions_;
  Index fixed_columns_ = 0;
  Vector ridges_, gradient_, solution_;
  Cholesky cholesky_;

  Matrix linear_, hessian_, coupling_, weights_, change_;
  Vector by_coordinate_, by_column_, gains_;
  Indices order_, bundle_;
  DualBound dual_;
  Cut cut_;
};

}  // namespace bregman
