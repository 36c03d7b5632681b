#pragma once

#include "bregman/subset/brancher.hpp"

namespace bregman {

// What the cutting-plane loop, which runs in Python, needs from the solvers. Here a support lists
// positions among the problem's candidates, and every cut has a price for each candidate.
class CutOracle {
 public:
  CutOracle(const SubsetProblem& subsets, const SubsetSettings& settings, Incumbents& best,
            Brancher& brancher, std::function<void(double)> report)
      : problem(subsets),
        incumbents(best),
        settings_(settings),
        brancher_(brancher),
        report_(std::move(report)) {}

  // Fits a set of candidates of any size, offers it if it is a full support, and cuts there.
  const Cut& cut_at(IndexSpan support);

  // Cuts at the optimum of the relaxation over all subsets.
  const Cut& cut_at_relaxation();

  // Records a proved lower bound on every subset.
  void record(double proved) {
    if (proved > bound) report_(bound = proved);
  }

  const SubsetProblem& problem;
  Incumbents& incumbents;
  double bound = 0;
  double fitted_bound = 0;  // on the support that was last cut at
  Index rounds = 0;

 private:
  const SubsetSettings& settings_;
  Brancher& brancher_;
  std::function<void(double)> report_;
  LinearSolver solver_;
  DualBound dual_;
  Cut cut_;
};

}  // namespace bregman
