#pragma once

#include "bregman/linear/problem.hpp"
#include "bregman/numerics/cholesky.hpp"

namespace bregman {

// Under a ridge without signs, the best weights are a combination of the rows. So with X X' = L L',
// the square matrix L gives the same scores for the same penalty, however many columns X has.
class RowSpace {
 public:
  // Multiplications to make it, or infinity where it would not make the problem much smaller.
  static double cost(const LinearProblem& problem, IndexSpan columns);

  RowSpace(const LinearProblem& problem, IndexSpan columns);

  // The same problem on the columns of L.
  LinearProblem reduced() const;
  // Each gives an evaluated fit with the other's scores.
  Fit reduce(const Fit& fit) const;
  void expand(const Fit& reduced_fit, Fit& fit) const;

 private:
  LinearProblem problem_;
  Cholesky cholesky_;
  std::unique_ptr<Design> design_;
};

}  // namespace bregman
