#pragma once

#include "bregman/linear/solver.hpp"
#include "bregman/subset/cut.hpp"

namespace bregman {

// Predicts, from the Hessian at one fitted support, the objective after adding a group or swapping
// one for another, and fits such neighbours from the predicted weights.
class Neighbours {
 public:
  static constexpr Index kNone = -1;
  static constexpr double kMostEffort = 2e9;  // multiplications: about a tenth of a second

  // Its objectives include the charges.
  struct Move {
    double predicted;
    Index add;           // a position in the candidates
    Index drop = kNone;  // a position in the support
    double bound = 0;    // valid for an addition
  };

  // Settings that suffice for a base, since any base gives valid bounds.
  static LinearSettings rough(LinearSettings settings) {
    settings.tolerance = 1e-3;
    return settings;
  }

  // `base` is a fit of `support`, and both must stay unchanged while the moves are used. Candidates
  // that the base's dual bound puts above `cutoff` get no prediction. Nor do the least promising,
  // if the rest would cost more than `effort` multiplications. Returns an addition for every
  // candidate, the best first.
  const std::vector<Move>& additions(const SubsetProblem& problem, IndexSpan support,
                                     const Fit& base, IndexSpan candidates, double cutoff,
                                     double effort);

  // After `additions`: the most promising swaps that are allowed, the best first.
  const std::vector<Move>& swaps(const SubsetProblem& problem, Index most);

  // Fits the neighbour until the settings are met. If its bound reaches their cutoff, nothing else
  // in `fit` is meaningful. The added group's columns come last.
  void fit(const SubsetProblem& problem, const Move& move, const LinearSettings& settings,
           LinearSolver& solver, Fit& fit);

  // The base's dual bound on its support with any choice of the candidates.
  const Cut& cut() const { return cut_; }

 private:
  // One candidate's share of the Newton system, after eliminating the base's coordinates.
  struct Block {
    Index first;  // its first row in coupling_
    Cholesky schur;
    Vector gradient, step;
  };

  void list_additions(const SubsetProblem& problem);
  void choose_shortlist(const SubsetProblem& problem, double cutoff, double effort);
  void couple_to_base(const SubsetProblem& problem);
  void solve_block(const SubsetProblem& problem, Index candidate, Block& block);
  void invert(const SubsetProblem& problem);
  double drop_cost(const Block& block, Index first, Index size);
  void predict_step(const SubsetProblem& problem, const Move& move);

  const Fit* base_ = nullptr;
  IndexSpan support_;
  double base_charge_ = 0;
  Indices candidates_, shortlist_, columns_;
  Indices first_row_, block_of_;  // for each candidate: in the dual bound, and in blocks_
  DualBound dual_;
  Cut cut_;
  Metric metric_;
  std::vector<Block> blocks_;
  std::vector<Move> additions_, swaps_;
  Matrix products_, cross_;
  Matrix coupling_;  // cross terms * inverse(base Hessian)
  Matrix inverse_, spread_, step_, score_change_;
  Vector free_weights_, free_step_, ridges_, force_, signs_, by_column_, rough_gains_;
  Cholesky dropped_;
  SignedQuadratic signed_;
};

}  // namespace bregman
