#pragma once

#include "bregman/subset/brancher.hpp"

namespace bregman {

// What the cutting-plane loop, which runs in Python, needs from the solvers. Here a support lists
// positions among the problem's candidates, and every cut has a price for each candidate.
class CutOracle {
 public:
  CutOracle(const Proof& shared, Brancher& brancher, std::function<void(double)> report)
      : proof(shared), brancher_(brancher), report_(std::move(report)) {}

  Indices groups_at(IndexSpan positions) const;
  // Groups that are no candidates are left out.
  Indices positions_of(IndexSpan groups) const;

  // Fits any set of candidates, offers it if it is an allowed support, and cuts there.
  const Cut& cut_at(IndexSpan support);

  // Cuts at the optimum of the relaxation over all subsets.
  const Cut& cut_at_relaxation();

  // Records a proved lower bound on every subset.
  void record(double proved);

  const Proof& proof;
  double bound = 0;
  double fitted_bound = 0;  // on the set that was last cut at, with its charges
  Index rounds = 0;

 private:
  Brancher& brancher_;
  std::function<void(double)> report_;
  LinearSolver solver_;
  DualBound dual_;
  Cut cut_;
};

}  // namespace bregman
