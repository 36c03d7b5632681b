#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// Dual coordinate updates, one row at a time, with no Hessian. They improve an evaluated fit until
// the settings are met, or until `patience` passes over the rows gain less than a digit.
void ascend_dual(const LinearProblem& problem, const LinearSettings& settings, Index patience,
                 Fit& fit);

}  // namespace bregman
