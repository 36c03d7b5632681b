#pragma once

#include "bregman/subset/bounds/quadratic_model.hpp"

namespace bregman {

// The least-squares objective on the base columns and these groups, as a quadratic that is safely
// below it. Cholesky's elimination is exact for a matrix within rounding of the one that it is
// given, so lowering the diagonal by that much turns its results into bounds (Rump, "Verification
// of positive definiteness", 2006). Their margin thereby follows each subset's own conditioning,
// and a subset that is singular to within rounding meets a pivot that is not positive.
QuadraticModel least_squares_model(const SubsetProblem& problem, IndexSpan groups);

}  // namespace bregman
