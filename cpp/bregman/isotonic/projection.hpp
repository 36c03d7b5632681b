#pragma once

#include <functional>

#include "bregman/isotonic/solver.hpp"

namespace bregman {

// A sum of convex functions, one for each point. It writes their derivatives at `fit`.
using SeparableDerivatives =
    std::function<void(const Vector& fit, Vector& gradient, Vector& curvature)>;

// Minimises a separable convex objective, such as a Bregman divergence or the log loss, under
// slope constraints. Each damped Newton step is one weighted least-squares fit.
class ConvexProjection {
 public:
  struct Settings {
    double tolerance;  // on the decrease that a further step promises
    int max_steps;
  };

  // `fit` holds a start, which must be feasible if `feasible` is set, and receives the result.
  void solve(const double* x, const SlopeConstraints& limits, const SeparableDerivatives& objective,
             Settings settings, bool feasible, Vector& fit, const Watch& watch);

  // How each step of the result is tight, as in IsotonicSolver.
  const Tightness* tight() const { return solver_.tight(); }

 private:
  IsotonicSolver solver_;
  Vector gradient_, curvature_, step_, trial_;
};

}  // namespace bregman
