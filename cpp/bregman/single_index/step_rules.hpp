// The length of BregmanTron's gradient step. Equations are those of Nock and Menon's supplement.
#pragma once

#include "bregman/data/design.hpp"

namespace bregman {

// The supplement's X. `share` turns a sum over rows into an expectation.
double largest_row_norm(const Design& design, IndexSpan columns, const Vector& share,
                        const Watch& watch);

// The steps of one fit under learning_rate="auto". They are our own choice.
class AutomaticRate {
 public:
  // A step that lowers the loss of any link with a slope of at most 1: one over the largest E[x x']
  // along any gradient so far. `score_change` is X times this gradient, so that costs no pass.
  double safe(const Matrix& gradient, const Matrix& score_change, const Vector& share);

  // The first step is the safe one over the variance of a label with this mean, as for logistic
  // regression. It spreads the scores at once, so that the slope's bound does not hold the link
  // back for many rounds. Later steps are Barzilai and Borwein's shorter one, within limits.
  // Once the steps add up to `budget`, the rest are the safe one.
  double next(const Matrix& gradient, double safe_rate, double mean, double budget);

 private:
  double largest_ = 1;  // along the intercept's column
  double rate_ = 0, travelled_ = 0;
  Matrix last_gradient_;
};

// Theorem 5, for one round.
struct Theorem {
  double slack;  // epsilon in equation (94), which is delta / (1 + delta)
  double max_slope, radius, gradient_norm;

  // Equation (77) with gamma = 0.
  double longest_rate(double p_star) const;
  // Conditions (75) to (78).
  bool holds(double p_star, double rate) const;
};

}  // namespace bregman
