#include "bregman/subset/local_search.hpp"

#include <algorithm>

namespace bregman {
namespace {

Indices sorted_copy(Indices groups) {
  std::ranges::sort(groups);
  return groups;
}

}  // namespace

const std::vector<Neighbours::Move>& LocalSearch::look_around() {
  outside_.clear();
  std::ranges::set_difference(problem_->candidates, sorted_copy(support_),
                              std::back_inserter(outside_));
  // Second-order predictions may cost a few passes over the table, or a few milliseconds.
  const double entries = double(problem_->linear.design.rows()) * length(outside_);
  const auto& moves = neighbours_.additions(*problem_, current_, outside_, kInfinity,
                                            std::clamp(2 * entries, 5e7, 2e9));
  // The cut charges for the whole support and a whole budget besides, so it covers every subset.
  const double bound = neighbours_.cut().bound(std::min(problem_->budget, length(outside_)));
  bound_ = std::max(bound_, bound);
  return moves;
}

// Adds the most promising groups at once.
void LocalSearch::add(Index count) {
  const auto& moves = look_around();
  if (count == 1) {
    neighbours_.fit(*problem_, support_, moves[0], rough_, solver_, trial_);
    support_.push_back(outside_[moves[0].add]);
    return std::swap(current_, trial_);
  }
  for (Index m = 0; m < count; ++m) support_.push_back(outside_[moves[m].add]);
  problem_->list_columns(support_, current_.columns);
  current_.weights.conservativeResizeLike(
      Matrix::Zero(length(current_.columns), current_.weights.cols()));
  current_.evaluate(problem_->linear);
  solver_.solve(problem_->linear, rough_, current_);
}

// Moves to the first untried neighbour that is better. If there is none, it may instead move to the
// best of them, which is how the search leaves a local optimum. Returns whether it moved.
bool LocalSearch::swap(Index& sidesteps) {
  look_around();
  const Index most = std::min<Index>(problem_->budget, 12) + 2 * settings_->n_best;
  Indices best_support;
  Index fitted = 0;
  LinearSettings limits = settings_->fit;
  limits.cutoff =
      std::max(sidesteps > 0 ? kInfinity : current_.objective, incumbents_->threshold());
  for (const Neighbours::Move& move : neighbours_.swaps(*problem_, support_, 4 * most)) {
    Indices swapped = support_;
    swapped.erase(swapped.begin() + move.drop);
    swapped.push_back(outside_[move.add]);
    if (fitted == most) break;
    if (!tried_.insert(sorted_copy(swapped)).second) continue;
    ++fitted;
    neighbours_.fit(*problem_, support_, move, limits, solver_, trial_);
    if (trial_.bound >= limits.cutoff) continue;
    incumbents_->offer(swapped, trial_);
    if (!best_support.empty() && trial_.objective >= best_.objective) continue;
    best_support = swapped;
    std::swap(best_, trial_);
    if (best_.objective < current_.objective * (1 - 1e-9)) break;
    limits.cutoff = std::min(limits.cutoff, std::max(best_.objective, incumbents_->threshold()));
  }
  if (best_support.empty()) return false;
  if (!(best_.objective < current_.objective * (1 - 1e-9)) && sidesteps-- <= 0) return false;
  support_ = best_support;
  std::swap(current_, best_);
  return true;
}

void LocalSearch::run(const SubsetProblem& problem, const SubsetSettings& settings, IndexSpan start,
                      Index sidesteps, Incumbents& incumbents) {
  problem_ = &problem, settings_ = &settings, incumbents_ = &incumbents;
  rough_ = settings.fit;
  rough_.tolerance = 1e-3;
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
    // A large budget is filled in strides, and the swaps repair what that gets wrong.
    add((problem.budget - length(support_)) / 16 + 1);
    incumbents.offer(support_, current_);
  }
  solver_.solve(problem.linear, settings.fit, current_);
  incumbents.offer(support_, current_);
  tried_.insert(sorted_copy(support_));
  while (swap(sidesteps)) continue;
}

}  // namespace bregman
