#pragma once

#include <set>

#include "bregman/subset/heuristics/neighbours.hpp"
#include "bregman/subset/incumbents.hpp"

namespace bregman {

// Forward selection, then swaps and drops. Moves are ranked by second-order predictions, and only
// the few best are fitted, each just until its dual bound shows that it cannot win.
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
  // A support and its fit.
  struct Point {
    Indices support;
    Fit fit;
  };

  double objective(const Point& point) const;
  bool improves(const Point& point) const;
  void begin(IndexSpan start);
  void finish_fit();
  const std::vector<Neighbours::Move>& look_around();
  bool try_move(const Neighbours::Move& move, LinearSettings limits);
  bool add_one(const std::vector<Neighbours::Move>& moves);
  bool add_stride(const std::vector<Neighbours::Move>& moves, Index count);
  void fill();
  bool swap(Index& sidesteps);
  bool drop();

  const SubsetProblem* problem_ = nullptr;
  const SubsetSettings* settings_ = nullptr;
  Incumbents* incumbents_ = nullptr;

  LinearSolver solver_;
  Neighbours neighbours_;
  Indices outside_;
  std::set<Indices> tried_;
  Point current_, trial_, best_;
  double bound_ = 0;
};

}  // namespace bregman
