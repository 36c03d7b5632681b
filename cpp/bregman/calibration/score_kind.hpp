#pragma once

#include "bregman/base/types.hpp"

namespace bregman {

enum class ScoreKind { kAuto, kProbability, kMargin };

// Whether to read scores that span this range as probabilities.
inline bool are_probabilities(ScoreKind kind, double least, double greatest) {
  // A probability that was added up in single precision can pass 1 by this much.
  constexpr double kRounding = 1e-6;
  const bool in_range = least >= 0 && greatest <= 1 + kRounding;
  require(in_range || kind != ScoreKind::kProbability,
          "scores='probability' needs scores between 0 and 1. Use scores='margin'.");
  return in_range && kind != ScoreKind::kMargin;
}

inline void require_usable_total(double weight) {
  require(weight > 1e-100 && weight < 1e100, "sample_weight must sum to between 1e-100 and 1e100.");
}

inline constexpr const char* kMissingLabel = "Input y contains NaN or a missing label.";

}  // namespace bregman
