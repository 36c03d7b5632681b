#pragma once

#include "bregman/subset/bounds/quadratic_model.hpp"

namespace bregman {

// The least value of a quadratic model on a stack of groups: a Cholesky factor that grows and
// shrinks. What it has worked out for a group that was only tried is kept for the next try.
class Elimination {
 public:
  void reset(const QuadraticModel& model);

  // How much these adjacent columns would lower the value. It is infinite if they make the model
  // singular.
  double gain(IndexSpan columns);
  // For the columns whose finite gain was asked for last: the length of their weights, and
  // stacking them.
  double weight_norm();
  void push();
  // Goes back to an earlier depth.
  void pop(Index depth);

  Index depth() const { return depth_; }
  double value() const { return values_[depth_]; }

 private:
  template <Index Rows, Index Steps>
  void extend_block(Index k, Index j);
  template <Index Steps>
  void extend_rows(Index k, Index begin, Index end);

  const QuadraticModel* model_ = nullptr;
  Matrix rows_;    // column j is coordinate j's row of the factor
  Indices known_;  // how much of a group's rows is valid, at the position of its first column
  Indices pivots_;
  Vector inverse_roots_, steps_, values_, weights_;
  Index depth_ = 0, tried_ = 0;
};

}  // namespace bregman
