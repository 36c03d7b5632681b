#pragma once

#include "bregman/linear/hessian.hpp"
#include "bregman/subset/problem.hpp"

namespace bregman {

// The squared length of some columns' weights, given in free coordinates of `count` for each.
inline double squared_norm(Values free, Index count) {
  double total = 0;
  for (Index first = 0; first < length(free); first += count) {
    double sum = 0;
    for (const double weight : free.subspan(first, count)) {
      total += weight * weight;
      sum += weight;
    }
    if (count > 1) total -= sum * sum / double(count + 1);
  }
  return total;
}

// The objective's second derivatives, in the free coordinates of some columns.
struct ModelHessian {
  // From the loss's products of these columns, which list each group's together. Adds the ridge.
  ModelHessian(const LinearProblem& linear, IndexSpan columns, const Matrix& products);

  // The coordinates of some of its columns, in their order.
  void locate(IndexSpan columns, Indices& coordinates) const;
  // Writes the lower triangle on some coordinates.
  void restrict_to(IndexSpan coordinates, Matrix& lower) const;

  Index count;       // coordinates for each column
  Indices position;  // of each design column among these
  Matrix matrix;
};

// An objective, without charges, as constant - pull . w + w' H w / 2.
struct QuadraticModel {
  // Matches the value and the gradient at a point on some coordinates. It is void on any others.
  void expand_at(IndexSpan coordinates, const Vector& point, double value, const Vector& gradient);

  // Replaces sign constraints on these columns by their multipliers at this model's optimum. That
  // lowers the objective of any weights that keep their signs, so its bounds remain bounds.
  void relax_signs(const LinearProblem& linear, IndexSpan columns);

  std::shared_ptr<const ModelHessian> hessian;
  double constant = 0;
  Vector pull;
  Vector multipliers;       // the part of the pull that stands for signs
  double anchor_value = 0;  // where it was matched, from which its error grows
};

}  // namespace bregman
