#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// Minimises a quadratic loss with no ridge, where no dual price is finite and the optimum may not
// be unique. Of the best weights it takes the shortest, and its bound is the objective less what
// one more exact step would gain. Columns that are dependent to within the rounding of their own
// values count as dependent, and a residual within rounding counts as zero.
void solve_least_squares(const LinearProblem& problem, Fit& fit);

}  // namespace bregman
