#pragma once

#include "bregman/subset/incumbents.hpp"

namespace bregman {

struct Expansion;
struct ModelHessian;

// The supports that hold every fixed group, and fill any of the other places from the free ones.
// No free group conflicts with a fixed one.
struct Node {
  // The node that holds every support.
  static Node root(const SubsetProblem& problem, const Incumbents& incumbents);

  Index places(const SubsetProblem& problem) const { return problem.budget() - length(fixed); }
  Indices groups() const;  // the fixed, then the free
  bool is_dominated(const SubsetProblem& problem) const;
  // Whether more than one of its supports could be the best.
  bool has_choice(const SubsetProblem& problem) const;

  void fix(const SubsetProblem& problem, Index group);
  // Fixes a free group here, and returns the supports that lack it.
  Node split(const SubsetProblem& problem, Index group);

  Indices fixed, free;
  double bound = 0;
  // Requests: how far to raise the bound even if that cannot close the node, as a relative gap, and
  // whether single precision has already failed on it.
  double accuracy = 0;
  bool needs_precision = false;
  // Warm starts: weights with a row for every column of the design, and an ancestor's curvature.
  Matrix weights;
  double lipschitz = 0;
  std::shared_ptr<const Expansion> expansion;
  std::shared_ptr<const ModelHessian> hessian;
};

}  // namespace bregman
