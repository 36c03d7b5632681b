#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// The variance of the observations' gradients over their curvature. It is 1 where the loss is the
// true likelihood of a number, and the variance of the noise under least squares. `parameters` were
// fitted to reach this state.
double target_dispersion(const LinearProblem& problem, const LossState& state, double parameters);

}  // namespace bregman
