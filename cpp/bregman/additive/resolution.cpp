#include "bregman/additive/resolution.hpp"

#include <algorithm>

namespace bregman {

// With rare events, half of the share by distance goes to where the events are.
Vector importance_of(const Sample& sample) {
  Vector surprise = sample.weight;
  if (sample.classes() == 1) {
    surprise.array() *= (sample.target.array() - sample.target_mean()).abs();
  } else {
    for (Index c = 0; c < sample.classes(); ++c) {
      surprise.segment(sample.class_start[c], sample.class_size(c)) /= sample.class_total[c];
    }
  }
  const double total = surprise.sum();
  if (!(total > 0 && total < kInfinity)) return sample.weight;
  return sample.weight + sample.total * (surprise / total);
}

// Pieces grow as the root of the information in y, which is the rows times the variance of a label.
Index pieces_for(const AdditivePlan& plan, const Sample& sample, double rows) {
  constexpr double kPerRoot = 1.5, kVarianceOfACoin = 0.25;
  constexpr Index kFewest = 4, kMost = 64;
  constexpr Index kCoarse = 12;  // more make proofs dearer, and gain little
  constexpr Index kFewestFineSteps = 16, kMostFineSteps = 32;
  constexpr Index kCoefficients = 1500;  // beyond these, Newton systems cost more than the rows do
  const double variance = sample.classes() == 1
                              ? kVarianceOfACoin
                              : (1 - (sample.class_total / sample.total).squaredNorm()) / 2;
  const double wanted = kPerRoot * std::sqrt(rows * std::max(variance, 0.0));
  const Index numbers = std::ranges::count_if(plan.variables, [](const VariablePlan& variable) {
    return variable.form != Form::kLevels && !variable.excluded;
  });
  const Index affordable = kCoefficients / std::max<Index>(1, numbers * (sample.classes() - 1));
  const Index pieces = std::min(Index(std::min<double>(wanted, kMost)),
                                std::max(plan.coarse && !plan.stepped ? 0 : affordable, kCoarse));
  return plan.stepped ? std::clamp(pieces, kFewestFineSteps, kMostFineSteps)
                      : std::max(pieces, kFewest);
}

PartitionRules card_rules(const Profile& fitted, const Sample& sample, double rows) {
  // A bin holds this share of the rows, and this many unless that would leave room for few bins.
  constexpr double kLeastBinShare = 0.02, kLeastRows = 20, kEnoughShare = 0.2;
  // A cut must bring this share of all that the variable explains, unless its gain is significant.
  // The least price is low, since the pilot's effects are already shrunken.
  constexpr double kShareExplained = 0.005, kLeastPrice = 0.02, kSignificant = 4;
  const double price = std::clamp(kShareExplained * fitted.explained(), kLeastPrice, kSignificant);
  const double share = std::clamp(kLeastRows / rows, kLeastBinShare, kEnoughShare);
  constexpr double kSlack = 1 - 1e-9;  // a bin of exactly that size passes, whatever the rounding
  return {kMostCardBins, kSlack * share * sample.total, price};
}

}  // namespace bregman
