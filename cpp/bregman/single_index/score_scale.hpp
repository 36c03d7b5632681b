#pragma once

#include <algorithm>
#include <cmath>

namespace bregman {

// The strictly rising map that a calibrator applies to raw scores. The asinh leaves ordinary scores
// nearly linear and tames extreme ones, such as a naive Bayes probability of 1e-300.
struct ScoreScale {
  bool is_probability;
  // For probabilities, what is added to p and to 1 - p so that 0 and 1 have finite log-odds. For
  // margins, their centre and their spread.
  double first, second;

  double operator()(double score) const {
    if (!is_probability) return asinh(std::clamp((score / 2 - first / 2) / second * 2, -1e150, 1e150));
    const double inside = std::clamp(score, 0.0, 1.0);
    const double scaled = asinh(std::log((inside + first) / (1 - inside + second)) / 2);
    return score == inside ? scaled : scaled + asinh(std::clamp(score - inside, -1e150, 1e150));
  }

 private:
  // Several times faster than std::asinh, at an absolute error of one rounding.
  static double asinh(double x) {
    return std::copysign(std::log(std::abs(x) + std::sqrt(x * x + 1)), x);
  }
};

}  // namespace bregman
