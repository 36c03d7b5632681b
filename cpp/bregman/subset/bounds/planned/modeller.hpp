#pragma once

#include "bregman/subset/bounds/planned/descent.hpp"

namespace bregman {

// Makes a node's quadratic model from the rows, in single precision.
class Modeller {
 public:
  // Roughly fits the fixed groups, from the node's weights and into them. The objective need only
  // be accurate beside its distance from `level`. Returns false if the loss cannot be evaluated.
  bool fit_anchor(const SubsetProblem& problem, const Tiles& tiles, double level, Node& node);
  double anchor_objective() const { return anchor_.objective(); }

  // The value and the gradient are those at the anchor, where every free weight is zero: at a fit
  // of more columns, one that separates some rows would seem to be worth nothing. The curvature is
  // the mean of the anchor's and that of a typical fit, if one is given, unless the node brings its
  // own. Signs are relaxed.
  QuadraticModel expand(const SubsetProblem& problem, const Tiles& tiles, const Node& node,
                        const Subset* typical);

 private:
  Descent anchor_;
  Probe whole_, typical_;
};

}  // namespace bregman
