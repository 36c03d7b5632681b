// The length of BregmanTron's gradient step. Equations are those of Nock and Menon's supplement.
#pragma once

#include "bregman/data/design.hpp"

namespace bregman {

// Of E[x x'], and at least 1. It is approached from below, and steps up to twice its reciprocal
// are stable, so a rough value is enough. `share` turns a sum over rows into an expectation.
double largest_eigenvalue(const Design& design, IndexSpan columns, const Vector& share,
                          const Watch& watch);

// The supplement's X.
double largest_row_norm(const Design& design, IndexSpan columns, const Vector& share,
                        const Watch& watch);

// Barzilai and Borwein's shorter step, from how the gradient changed over the last one. It is kept
// between the step that is always safe and a multiple of that.
double secant_rate(const Matrix& last_gradient, const Matrix& gradient, double last_rate,
                   double safe_rate);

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
