#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

struct Tempering {
  double factor;  // at most 1
  double loss, untempered_loss;
};

// The factor by which to pull scores towards `center` so that their loss is least.
Tempering temper(const LinearProblem& problem, const Matrix& scores, const Matrix& center);

}  // namespace bregman
