#pragma once

#include "bregman/subset/gradient_relaxation.hpp"
#include "bregman/subset/incumbents.hpp"
#include "bregman/subset/last_place.hpp"
#include "bregman/subset/neighbours.hpp"
#include "bregman/subset/newton_relaxation.hpp"

namespace bregman {

// One thread's work on a node: bound it, fix what the bound decides, and split the rest.
class Brancher {
 public:
  struct Outcome {
    std::vector<Node> children;
    double closed_bound;  // the least bound of the subsets that no child holds
    double work;          // multiplications, roughly
  };

  // With an accuracy, the relaxation is solved that far even if the node cannot be pruned.
  Outcome& process(const SubsetProblem& problem, const SubsetSettings& settings, Node node,
                   double accuracy, Incumbents& incumbents);

  // Solves a node's relaxation by whichever method its size favours.
  const Relaxation& relax(const SubsetProblem& problem, Node& node, Relaxation::Goal goal);

 private:
  void close(double bound) { outcome_.closed_bound = std::min(outcome_.closed_bound, bound); }
  void screen(Node& node, double cutoff);
  void branch(const SubsetProblem& problem, Node node);
  void fit_support(const SubsetProblem& problem, const LinearSettings& limits, const Node& node,
                   IndexSpan support, Fit& fit);
  void try_each_free_group(const SubsetProblem& problem, const SubsetSettings& settings,
                           const Node& node, Incumbents& incumbents);

  Relaxation relaxation_;
  GradientRelaxation by_gradient_;
  NewtonRelaxation by_newton_;
  LastPlaceScreen last_place_;
  LinearSolver solver_;
  Neighbours neighbours_;
  Fit base_, leaf_;
  Outcome outcome_{};
};

}  // namespace bregman
