// Columns that repeat each other, up to sign, would multiply the subsets that a proof must visit.
#pragma once

#include "bregman/subset/incumbents.hpp"

namespace bregman {

// Tells the constraints of every candidate that is interchangeable with an earlier one.
void find_twins(SubsetProblem& problem);

// Rounding decides which twin a search meets first. The earliest is the one to report.
void prefer_earliest_twins(const SubsetProblem& problem, Subset& subset);

}  // namespace bregman
