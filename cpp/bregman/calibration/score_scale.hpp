#pragma once

#include "bregman/numerics/pack.hpp"

namespace bregman {

// Its absolute error is one rounding.
inline Pack asinh(Pack x) {
  constexpr double kLargest = 1e150;  // whose square is finite
  const Pack size = min(max(x, -x), kLargest), value = log(size + sqrt(fused(size, size, 1.0)));
  return if_less(x, 0.0, -value, value);
}

// The strictly rising map that a calibrator applies to raw scores. The asinh leaves ordinary scores
// nearly linear and tames extreme ones, such as a naive Bayes probability of 1e-300.
struct ScoreScale {
  bool is_probability;
  // For probabilities, what is added to p and to 1 - p so that 0 and 1 have finite log-odds. For
  // margins, their centre and their spread.
  double first, second;

  // `out` may be `scores` itself. Separate passes keep each chain of dependent steps short.
  void apply(Values scores, double* out) const {
    const Values passed(out, scores.size());
    if (!is_probability) {
      map_packs(scores, out,
                [&](Pack score) { return asinh((score * 0.5 - first / 2) / second * 2.0); });
    } else if (std::ranges::all_of(scores, [](double p) { return p >= 0 && p <= 1; })) {
      map_packs(scores, out, [&](Pack p) { return half_log_odds(p); });
      map_packs(passed, out, [](Pack x) { return asinh(x); });
    } else {
      map_packs(scores, out, [&](Pack score) {
        const Pack inside = clamp(score, 0.0, 1.0);
        return asinh(half_log_odds(inside)) + asinh(score - inside);
      });
    }
  }

 private:
  Pack half_log_odds(Pack p) const { return log((p + first) / (Pack(1.0) - p + second)) * 0.5; }
};

}  // namespace bregman
