#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

// |W|^2 / (2 C) where every weight has its column's sign, and infinity elsewhere. The rows of each
// matrix here belong to a list of design columns. The first is the intercept's, which is free.
class Penalty {
 public:
  // C may be infinite. `signs` is empty, or has -1, 0 or 1 for each feature and outlives this.
  explicit Penalty(double C, IndexSpan signs = {});
  Penalty with_C(double C) const;

  double C() const { return C_; }
  double ridge() const { return 1 / C_; }  // the second derivative in each weight
  bool has_ridge() const { return C_ < kInfinity; }
  bool has_signs() const { return !signs_.empty(); }
  double sign(Index column) const { return has_signs() && column > 0 ? signs_[column - 1] : 0; }

  // At weights that keep their signs: the value, its slope along a step, and its gradient.
  double value(const Matrix& weights) const { return slope(weights, weights) / 2; }
  double slope(const Matrix& weights, const Matrix& step) const;
  void add_gradient(const Matrix& weights, Matrix& gradient) const;

  // Zeroes the weights of the wrong sign, and returns whether there were any.
  bool project(IndexSpan columns, Matrix& weights) const;
  // The largest multiple of a step that keeps the signs.
  double longest_step(IndexSpan columns, const Matrix& weights, const Matrix& step) const;

  // Each column's price: the most that -correlation . w - penalty(w) can be. A sign clips the
  // correlation before it is squared. Prices hold for any correlations within `doubt` of these.
  void price(IndexSpan columns, const Matrix& correlation, Vector& prices, Values doubt = {}) const;

 private:
  double C_;
  IndexSpan signs_;
};

}  // namespace bregman
