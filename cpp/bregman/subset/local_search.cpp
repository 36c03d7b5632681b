#include "bregman/subset/local_search.hpp"

#include <algorithm>

namespace bregman {

const std::vector<Neighbours::Move>& LocalSearch::look_around(const SubsetProblem& problem) {
  Indices sorted = support_;
  std::ranges::sort(sorted);
  outside_.clear();
  std::ranges::set_difference(problem.candidates, sorted, std::back_inserter(outside_));
  // Second-order predictions may cost a few passes over a table, or a few milliseconds.
  const double entries = double(problem.linear.design.rows()) * length(outside_);
  const auto& moves = neighbours_.additions(problem, current_, outside_, kInfinity,
                                            std::max(2e8, std::min(2e9, 20 * entries)));
  // A subset may drop supported groups, which only raises the bound.
  bound_ = std::max(bound_, neighbours_.cut().bound(std::min(problem.budget, length(outside_))));
  return moves;
}

void LocalSearch::grow(const SubsetProblem& problem, const SubsetSettings& settings) {
  const auto& moves = look_around(problem);
  // A large budget is filled in strides, and the swaps repair what that gets wrong.
  const Index stride = (problem.budget - length(support_)) / 16 + 1;
  if (stride > 1) {
    for (Index m = 0; m < stride; ++m) support_.push_back(outside_[moves[m].add]);
    problem.list_columns(support_, current_.columns);
    current_.weights.conservativeResizeLike(
        Matrix::Zero(length(current_.columns), current_.weights.cols()));
    current_.evaluate(problem.linear);
    solver_.solve(problem.linear, settings.fit, current_);
    return;
  }
  LinearSettings limits = settings.fit;
  Index chosen = moves[0].add;
  for (Index m = 0; m < std::min<Index>(tune(0, 2), length(moves)); ++m) {
    const double gain = current_.objective - moves[m].predicted;
    if (m > 0 && gain < tune(1, 0.8) * (current_.objective - moves[0].predicted)) break;
    neighbours_.fit(problem, support_, moves[m], limits, solver_, trial_);
    if (m > 0 && (trial_.bound >= limits.cutoff || trial_.objective >= limits.cutoff)) continue;
    std::swap(best_, trial_);
    chosen = moves[m].add;
    limits.cutoff = best_.objective * (1 - 1e-9);
  }
  support_.push_back(outside_[chosen]);
  std::swap(current_, best_);
}

bool LocalSearch::swap(const SubsetProblem& problem, const SubsetSettings& settings,
                       Incumbents& incumbents) {
  look_around(problem);
  const Index most = std::min<Index>(problem.budget, 12) * tune(2, 1) + tune(3, 2) + 2 * (settings.n_best - 1);
  for (const Neighbours::Move& move : neighbours_.swaps(problem, support_, most)) {
    Indices swapped = support_;
    swapped.erase(swapped.begin() + move.drop);
    swapped.push_back(outside_[move.add]);
    Indices sorted = swapped;
    std::ranges::sort(sorted);
    if (!tried_.insert(std::move(sorted)).second) continue;

    LinearSettings limits = settings.fit;
    limits.cutoff = incumbents.threshold();
    neighbours_.fit(problem, support_, move, limits, solver_, trial_);
    if (trial_.bound >= limits.cutoff) continue;
    incumbents.offer(swapped, trial_);
    if (trial_.objective < current_.objective * (1 - 1e-9)) {
      support_ = swapped;
      std::swap(current_, trial_);
      return true;
    }
  }
  return false;
}

void LocalSearch::run(const SubsetProblem& problem, const SubsetSettings& settings, IndexSpan start,
                      Incumbents& incumbents) {
  const bool takes_all = problem.budget == length(problem.candidates);
  if (takes_all) start = problem.candidates;
  support_.assign(start.begin(), start.end());
  tried_.clear();
  bound_ = 0;

  Indices columns;
  problem.list_columns(support_, columns);
  LinearProblem unhurried = problem.linear;  // even an expired deadline must leave a model
  unhurried.watch.deadline = kInfinity;
  current_.start(unhurried, std::move(columns));
  incumbents.offer(support_, current_);
  solver_.solve(problem.linear, settings.fit, current_);
  incumbents.offer(support_, current_);
  if (takes_all || problem.budget == 0) {
    bound_ = current_.bound;
    return;
  }
  while (length(support_) < problem.budget) {
    grow(problem, settings);
    incumbents.offer(support_, current_);
  }
  while (swap(problem, settings, incumbents)) continue;
}

}  // namespace bregman
