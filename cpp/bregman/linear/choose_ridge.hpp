#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// The C, among the half-decades, whose fit on `fit.columns` has the least leave-one-out loss, with
// a small toll on weak ridges. The problem's own C is ignored. `fit` comes from Fit::start, and is
// left evaluated under the chosen C, at weights near its optimum.
double choose_C(const LinearProblem& problem, Fit& fit);

}  // namespace bregman
