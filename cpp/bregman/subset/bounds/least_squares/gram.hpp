#pragma once

#include "bregman/subset/bounds/quadratic_model.hpp"

namespace bregman {

// The least-squares objective on the base columns and these groups, as a quadratic that is safely
// below it. Cholesky's elimination is exact for a matrix within rounding of the one that it is
// given, so lowering the diagonal by that much turns its results into bounds (Rump, "Verification
// of positive definiteness", 2006). Their margin thereby follows each subset's own conditioning,
// and a subset that is singular to within rounding meets a pivot that is not positive.
QuadraticModel least_squares_model(const SubsetProblem& problem, IndexSpan groups);

// Without a ridge: takes out of the model each fixed column that adds nothing to those before it.
void remove_redundant_columns(const LinearProblem& linear, IndexSpan fixed_columns,
                              QuadraticModel& model);

}  // namespace bregman
