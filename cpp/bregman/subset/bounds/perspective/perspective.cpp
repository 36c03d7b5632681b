#include "bregman/subset/bounds/perspective/perspective.hpp"

#include <algorithm>

namespace bregman {
namespace {

// Gradient steps slow down with the root of the condition number, which a weak ridge raises. A
// Hessian is worth about this many of them.
double passes_worth_a_hessian(const LinearProblem& linear) {
  constexpr double kLeast = 2, kMost = 300, kPassesPerRoot = 0.4;
  const double condition = linear.penalty.C() * linear.loss.typical_curvature();
  return std::min(kLeast + kPassesPerRoot * std::sqrt(condition), kMost);
}

bool prefers_newton(const Proof& proof, IndexSpan columns) {
  const BoundChoice choice = proof.settings.bounds;
  if (choice == BoundChoice::kNewton || choice == BoundChoice::kGradient) {
    return choice == BoundChoice::kNewton;
  }
  const LinearProblem& linear = proof.problem.linear;
  const double passes = Metric::cost(linear, columns, Metric::kExact) / linear.pass_cost(columns);
  return passes <= passes_worth_a_hessian(linear);
}

}  // namespace

const Relaxation& Perspective::relax(const Proof& proof, Node& node, Relaxation::Goal goal,
                                     Outcome& outcome) {
  relaxation_.assign(proof.problem, node, goal);
  if (prefers_newton(proof, relaxation_.columns)) {
    outcome.work += by_newton_.solve(relaxation_, node);
  } else {
    node.expansion.reset();
    outcome.work += by_gradient_.solve(relaxation_, node);
  }
  node.bound = std::max(node.bound, relaxation_.bound);
  return relaxation_;
}

// Decides the groups whose presence, or absence, would lift the cut to the cutoff, and puts the
// most important of the others last. Returns whether any support is left.
bool Perspective::screen(const SubsetProblem& problem, Node& node, Outcome& outcome) const {
  const Cut& cut = relaxation_.cut;
  const double cutoff = relaxation_.goal.cutoff;
  const Vector& ranked = cut.largest(relaxation_.places + 1);
  const double last_in = ranked[relaxation_.places - 1], first_out = ranked[relaxation_.places];
  Indices needed;
  Index kept = 0, top = 0;
  double top_importance = -kInfinity;
  for (Index g = 0; g < length(node.free); ++g) {
    const double if_present = relaxation_.bound + std::max(0.0, last_in - cut.prices[g]);
    const double if_absent = relaxation_.bound + std::max(0.0, cut.prices[g] - first_out);
    if (if_present >= cutoff) {
      outcome.close(if_present);
    } else if (if_absent >= cutoff) {
      outcome.close(if_absent);
      needed.push_back(node.free[g]);
    } else {
      if (relaxation_.importance[g] > top_importance) {
        top = kept;
        top_importance = relaxation_.importance[g];
      }
      node.free[kept++] = node.free[g];
    }
  }
  node.free.resize(kept);
  if (kept > 0) std::rotate(node.free.begin() + top, node.free.begin() + top + 1, node.free.end());
  for (const Index group : needed) node.fix(problem, group);
  return problem.constraints.allows(needed) && !node.is_dominated(problem);
}

bool Perspective::process(const Proof& proof, Node& node, Outcome& outcome) {
  // With one place left and this few candidates, trying each costs less than a relaxation saves.
  constexpr Index kMostEnumerated = 64;
  const SubsetProblem& problem = proof.problem;
  if (!problem.linear.penalty.has_ridge()) return false;
  const double cutoff = proof.incumbents.cutoff();
  if (node.places(problem) > 1 || length(node.free) > kMostEnumerated) {
    relax(proof, node, {cutoff, node.accuracy}, outcome);
    if (node.bound >= cutoff) {
      outcome.close(node.bound);
      return true;
    }
    if (!screen(problem, node, outcome)) return true;
  }
  if (node.places(problem) == 1 && node.has_choice(problem) && node.expansion) {
    last_place_.run(problem, node, cutoff, outcome);
    if (node.free.empty()) return true;
  }
  if (node.places(problem) <= 1 || !node.has_choice(problem)) {
    return enumeration_.process(proof, node, outcome);
  }
  const Index most_important = node.free.back();
  outcome.branch(problem, std::move(node), most_important);
  return true;
}

}  // namespace bregman
