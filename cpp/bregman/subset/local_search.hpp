#pragma once

#include <set>

#include "bregman/subset/incumbents.hpp"
#include "bregman/subset/neighbours.hpp"

namespace bregman {

// Forward selection, then swaps. Moves are ranked by second-order predictions, and only the few
// best are fitted, each just until its dual bound shows that it cannot win.
class LocalSearch {
 public:
  // Offers every improvement to the incumbents, so that stopping at any time leaves a model.
  // `start` is a support from a related problem, or empty. `sidesteps` is how many swaps for the
  // worse it may make.
  void run(const SubsetProblem& problem, const SubsetSettings& settings, IndexSpan start,
           Index sidesteps, Incumbents& incumbents);

  // A valid lower bound, from the supports that the search has looked out from.
  double bound() const { return bound_; }

 private:
  const std::vector<Neighbours::Move>& look_around();
  void add(Index count);
  bool swap(Index& sidesteps);

  const SubsetProblem* problem_ = nullptr;
  const SubsetSettings* settings_ = nullptr;
  Incumbents* incumbents_ = nullptr;
  LinearSettings rough_;  // for supports on the way to a full one

  LinearSolver solver_;
  Neighbours neighbours_;
  Indices support_, outside_;
  std::set<Indices> tried_;
  Fit current_, trial_, best_;
  double bound_ = 0;
};

}  // namespace bregman
