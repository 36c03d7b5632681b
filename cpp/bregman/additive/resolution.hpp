// How finely a sample can afford to bin its variables. `rows` counts its observations.
#pragma once

#include "bregman/additive/partition.hpp"
#include "bregman/additive/plan.hpp"
#include "bregman/data/sample.hpp"

namespace bregman {

inline constexpr Index kMostCardBins = 6;  // of one variable

// Each row's claim on the knots: half by its weight, and half by its distance from the mean of y.
Vector importance_of(const Sample& sample);

// Of each number's curve, or its fine steps before they are merged.
Index pieces_for(const AdditivePlan& plan, const Sample& sample, double rows);

// For merging the fine bins of a variable with this fitted effect.
PartitionRules card_rules(const Profile& fitted, const Sample& sample, double rows);

}  // namespace bregman
