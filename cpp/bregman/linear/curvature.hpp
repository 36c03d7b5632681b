#pragma once

#include "bregman/linear/problem.hpp"

namespace bregman {

// The loss's second derivatives at one state, as products of the design's columns. With many
// classes a table of rows by pairs of classes would be huge, so it is then made a part at a time.
class Curvature {
 public:
  // The state must stay unchanged while products are taken.
  void assign(const LinearProblem& problem, const LossState& state);

  // Design::products, with a d for each pair of free scores at Loss::pair_index.
  void products(const LinearProblem& problem, IndexSpan left, IndexSpan right, Matrix& out);

 private:
  void fill(const LinearProblem& problem, Index first, Index count);

  const LossState* state_ = nullptr;
  Index part_size_ = 0;  // in pairs
  Matrix part_, part_products_;
};

}  // namespace bregman
