#pragma once

#include <set>

#include "bregman/subset/heuristics/neighbours.hpp"
#include "bregman/subset/incumbents.hpp"

namespace bregman {

// Forward selection, then swaps and drops. Moves are ranked by second-order predictions, and only
// the few best are fitted, each just until its dual bound shows that it cannot win.
class LocalSearch {
 public:
  struct Start {
    Indices support;        // from a related problem, or empty
    Matrix weights;         // on its columns, or empty
    Index sidesteps;        // how many swaps for the worse the search may make
    bool is_final = false;  // whether it only needs fitting
  };

  // So that even a search that is stopped at once leaves a model.
  void offer_intercept(const SubsetProblem& problem, Incumbents& incumbents);

  // Offers every improvement to the incumbents.
  void run(const SubsetProblem& problem, const SubsetSettings& settings, const Start& start,
           Incumbents& incumbents);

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
  void begin(IndexSpan support, const Matrix& weights);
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
