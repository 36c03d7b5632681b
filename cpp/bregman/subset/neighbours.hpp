#pragma once

#include "bregman/linear/solver.hpp"
#include "bregman/subset/problem.hpp"

namespace bregman {

// Predicts, from the Hessian at one fitted support, the objective after adding a group or swapping
// one for another, and fits such neighbours from the predicted weights.
class Neighbours {
 public:
  static constexpr Index kNone = -1;
  struct Move {
    double predicted;
    Index add;           // a position in the candidates
    Index drop = kNone;  // a position in the support
    double bound = 0;    // valid for an addition
  };

  // `base` must stay unchanged while its moves are used. Candidates that the base's dual bound
  // puts above `cutoff` get no prediction. Nor do the least promising, if the rest would cost more
  // than `effort` multiplications. Returns an addition for every candidate, the best first.
  const std::vector<Move>& additions(const SubsetProblem& problem, const Fit& base,
                                     IndexSpan candidates, double cutoff, double effort);

  // After `additions`: the most promising swaps, the best first.
  const std::vector<Move>& swaps(const SubsetProblem& problem, IndexSpan support, Index most);

  // Fits the neighbour until the settings are met. If its bound reaches their cutoff, nothing else
  // in `fit` is meaningful. The added group's columns come last.
  void fit(const SubsetProblem& problem, IndexSpan support, const Move& move,
           const LinearSettings& settings, LinearSolver& solver, Fit& fit);

  // The base's dual bound on every choice among the candidates.
  const Cut& cut() const { return cut_; }

 private:
  // One candidate's share of the Newton system, after eliminating the base's coordinates.
  struct Block {
    Index first;  // its first row in coupling_
    Cholesky schur;
    Vector gradient, step;
  };

  void eliminate(const SubsetProblem& problem, IndexSpan shortlist);
  void invert(const SubsetProblem& problem);
  double drop_cost(const Block& block, Index first, Index size);

  const Fit* base_ = nullptr;
  Indices candidates_, columns_;
  Indices first_row_, block_of_;  // for each candidate: in the dual bound, and in blocks_
  DualBound dual_;
  Cut cut_;
  Metric metric_;
  std::vector<Block> blocks_;
  std::vector<Move> additions_, swaps_;
  Matrix products_, cross_;
  Matrix coupling_;  // cross terms * inverse(base Hessian)
  Matrix inverse_, spread_, step_, score_change_;
  Vector free_weights_, free_step_, ridges_, force_;
  Cholesky dropped_;
};

}  // namespace bregman
