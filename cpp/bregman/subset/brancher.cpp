#include "bregman/subset/brancher.hpp"

#include <algorithm>

namespace bregman {

// With one place left and this few candidates, trying each costs less than a relaxation saves.
constexpr Index kMostEnumerated = 64;

const Relaxation& Brancher::relax(const SubsetProblem& problem, Node& node, Relaxation::Goal goal) {
  relaxation_.assign(problem, node, goal);
  const LinearProblem& linear = problem.linear;
  const double passes = Metric::cost(linear, relaxation_.columns, Metric::kExact) /
                        linear.pass_cost(relaxation_.columns);
  // A weak ridge makes gradient steps slow, and so a Hessian worth more of them.
  const double conditioning = std::sqrt(linear.penalty.C() * linear.sample.total);
  if (passes <= std::min(conditioning / 5 + 2, 300.0)) {
    outcome_.work += by_newton_.solve(relaxation_, node);
  } else {
    node.model.reset();
    outcome_.work += by_gradient_.solve(relaxation_, node);
  }
  node.bound = std::max(node.bound, relaxation_.bound);
  return relaxation_;
}

// Decides the groups whose presence, or absence, would lift the cut to the cutoff. Then puts the
// most important of the others last.
void Brancher::screen(Node& node, double cutoff) {
  const Cut& cut = relaxation_.cut;
  const Vector& ranked = cut.largest(relaxation_.budget + 1);
  const double last_in = ranked[relaxation_.budget - 1], first_out = ranked[relaxation_.budget];
  Index kept = 0, top = 0;
  double top_importance = -1;
  for (Index g = 0; g < length(node.free); ++g) {
    const double if_present = relaxation_.bound + std::max(0.0, last_in - cut.prices[g]);
    const double if_absent = relaxation_.bound + std::max(0.0, cut.prices[g] - first_out);
    if (if_present >= cutoff) {
      close(if_present);
    } else if (if_absent >= cutoff) {
      close(if_absent);
      node.fixed.push_back(node.free[g]);
    } else {
      if (relaxation_.importance[g] > top_importance) {
        top = kept, top_importance = relaxation_.importance[g];
      }
      node.free[kept++] = node.free[g];
    }
  }
  node.free.resize(kept);
  if (kept > 0) std::rotate(node.free.begin() + top, node.free.begin() + top + 1, node.free.end());
}

// A subset with some twin of a group has an equal one with the group itself. So the child without
// the group loses its twins too, and the child with it takes the first of them.
void Brancher::branch(const SubsetProblem& problem, Node node) {
  Index group = node.free.back();
  const auto is_twin = [&](Index other) {
    return problem.twin_of[other] == problem.twin_of[group];
  };
  for (const Index other : node.free) group = is_twin(other) ? std::min(group, other) : group;
  Node without = node;
  std::erase_if(without.free, is_twin);
  if (length(without.fixed) + length(without.free) >= problem.budget) {
    outcome_.children.push_back(std::move(without));
  }
  std::erase(node.free, group);
  node.fixed.push_back(group);
  outcome_.children.push_back(std::move(node));
}

void Brancher::fit_support(const SubsetProblem& problem, const LinearSettings& limits,
                           const Node& node, IndexSpan support, Fit& fit) {
  problem.list_columns(support, fit.columns);
  fit.weights = node.weights(fit.columns, Eigen::all);
  fit.evaluate(problem.linear);
  // Weights made for many more columns can be a worse start than none.
  if (!(fit.objective < problem.linear.sample.total)) fit.start(problem.linear, fit.columns);
  solver_.solve(problem.linear, limits, fit);
  outcome_.work += fit.iterations * 3 * problem.linear.pass_cost(fit.columns);
}

// With one place left, fitting the fixed groups once gives every candidate's first Newton step.
void Brancher::try_each_free_group(const SubsetProblem& problem, const SubsetSettings& settings,
                                   const Node& node, Incumbents& incumbents) {
  LinearSettings rough = settings.fit;
  rough.tolerance = 1e-3;  // any base gives valid bounds
  fit_support(problem, rough, node, node.fixed, base_);
  Indices support = node.fixed;
  support.emplace_back();
  LinearSettings limits = settings.fit;
  const auto& moves = neighbours_.additions(problem, base_, node.free, incumbents.cutoff(), 2e9);
  outcome_.work += length(moves) * problem.linear.pass_cost(base_.columns) / 2;
  for (const Neighbours::Move& move : moves) {
    problem.linear.watch.check();
    limits.cutoff = incumbents.cutoff();
    if (move.bound >= limits.cutoff) {
      close(move.bound);
      continue;
    }
    neighbours_.fit(problem, node.fixed, move, limits, solver_, leaf_);
    outcome_.work += (1 + 3 * leaf_.iterations) * problem.linear.pass_cost(leaf_.columns);
    support.back() = node.free[move.add];
    if (leaf_.bound < limits.cutoff) incumbents.offer(support, leaf_);
    close(std::max(node.bound, leaf_.bound));
  }
}

Brancher::Outcome& Brancher::process(const SubsetProblem& problem, const SubsetSettings& settings,
                                     Node node, double accuracy, Incumbents& incumbents) {
  outcome_.children.clear();
  outcome_.closed_bound = kInfinity, outcome_.work = 0;
  const double cutoff = incumbents.cutoff();
  const auto places = [&] { return problem.budget - length(node.fixed); };
  const auto has_choice = [&] { return places() > 0 && places() < length(node.free); };

  if (node.bound < cutoff && has_choice() &&
      (places() > 1 || length(node.free) > kMostEnumerated)) {
    if (relax(problem, node, {cutoff, accuracy}).bound < cutoff) screen(node, cutoff);
  }
  if (node.bound >= cutoff) {
    close(node.bound);
  } else if (!has_choice()) {
    Indices support = node.fixed;
    support.insert(support.end(), node.free.begin(), node.free.begin() + places());
    LinearSettings limits = settings.fit;
    limits.cutoff = cutoff;
    fit_support(problem, limits, node, support, leaf_);
    if (leaf_.bound < cutoff) incumbents.offer(support, leaf_);
    close(std::max(node.bound, leaf_.bound));
  } else if (places() == 1) {
    if (node.model) {
      const auto [bound, work] = last_place_.run(problem, node, cutoff);
      close(bound), outcome_.work += work;
    }
    if (!node.free.empty()) try_each_free_group(problem, settings, node, incumbents);
  } else {
    branch(problem, std::move(node));
  }
  return outcome_;
}

}  // namespace bregman
