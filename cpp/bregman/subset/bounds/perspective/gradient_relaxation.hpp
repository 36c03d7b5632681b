#pragma once

#include "bregman/subset/bounds/perspective/relaxation.hpp"

namespace bregman {

// Solves a relaxation by accelerated proximal gradient steps, with backtracking and restarts. A
// step is one pass over the columns, so this suits nodes whose Hessian would be large.
class GradientRelaxation {
 public:
  // Returns the multiplications spent.
  double solve(Relaxation& relaxation, Node& node);

 private:
  struct Point {
    Matrix weights, scores;
  };
  void score(const Relaxation& relaxation, Point& point);
  const Cut& differentiate(Relaxation& relaxation);
  double step_from_ahead(Relaxation& relaxation, double& lipschitz);
  void look_ahead();

  Point current_, ahead_, next_;
  LossState at_ahead_, at_next_;
  Matrix gradient_, active_weights_;
  Indices active_rows_, active_columns_;
  Vector squares_;
  double momentum_ = 1;
  DualBound dual_;
};

}  // namespace bregman
