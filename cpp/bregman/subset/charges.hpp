#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// A variable of noise lowers the loss by about half of its effective number of parameters, so one
// with many columns would beat real predictors. Each is charged as in Akaike's criterion: twice
// that gain, for all but the one parameter that a plain number has too. This is our own choice.
// `columns_of` lists each variable's columns, and `null_fit` is the fit of the intercept alone.
// Only the allowed columns, which start with the intercept's, have a say in how large noise is.
Vector compute_charges(const LinearProblem& problem, const Fit& null_fit,
                       const std::vector<Indices>& columns_of, Values spent,
                       IndexSpan allowed_columns);

}  // namespace bregman
