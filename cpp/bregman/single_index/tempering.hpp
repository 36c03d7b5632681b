#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

struct Tempering {
  double factor;
  double loss, untempered_loss;
};

// The factor on the scores' distance from `center` under which their loss is least. It exceeds 1
// only if it `may_sharpen`, and the loss then includes a charge for the errors not yet seen.
Tempering temper(const LinearProblem& problem, const Matrix& scores, const Matrix& center,
                 bool may_sharpen);

}  // namespace bregman
