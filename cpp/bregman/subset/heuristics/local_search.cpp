#include "bregman/subset/heuristics/local_search.hpp"

#include <algorithm>

namespace bregman {
namespace {

Indices sorted_copy(Indices groups) {
  std::ranges::sort(groups);
  return groups;
}

}  // namespace

double LocalSearch::objective(const Point& point) const {
  return point.fit.objective + problem_->charge(point.support);
}

bool LocalSearch::improves(const Point& point) const {
  constexpr double kLeastGain = 1e-9;  // relative; rounding must not keep the search going
  const double now = objective(current_);
  return now > problem_->zero_objective && objective(point) < now * (1 - kLeastGain);
}

void LocalSearch::finish_fit() {
  solver_.solve(problem_->linear, settings_->fit, current_.fit);
  incumbents_->offer(current_.support, current_.fit);
  tried_.insert(sorted_copy(current_.support));
}

void LocalSearch::offer_intercept(const SubsetProblem& problem, Incumbents& incumbents) {
  LinearProblem unhurried = problem.linear;
  unhurried.watch.deadline = kInfinity;
  current_.fit.start(unhurried, problem.base_columns);
  incumbents.offer({}, current_.fit);
  bound_ = 0;
}

void LocalSearch::begin(IndexSpan support, const Matrix& weights) {
  Fit& fit = current_.fit;
  current_.support.assign(support.begin(), support.end());
  problem_->list_columns(support, fit.columns);
  if (weights.rows() == length(fit.columns)) {
    fit.weights = weights;
    fit.evaluate(problem_->linear);
  } else if (!support.empty()) {
    fit.start(problem_->linear, fit.columns);
  }
  finish_fit();
}

const std::vector<Neighbours::Move>& LocalSearch::look_around() {
  // Second-order predictions may cost a few passes over the table, or a few milliseconds.
  constexpr double kLeastEffort = 5e7, kEffortPerEntry = 2;
  outside_.clear();
  std::ranges::set_difference(problem_->candidates(), sorted_copy(current_.support),
                              std::back_inserter(outside_));
  const double entries = double(problem_->linear.design.rows()) * double(outside_.size());
  const double effort =
      std::clamp(kEffortPerEntry * entries, kLeastEffort, Neighbours::kMostEffort);
  const auto& moves =
      neighbours_.additions(*problem_, current_.support, current_.fit, outside_, kInfinity, effort);
  // The cut prices the whole support and a whole budget besides. Without the support's own charges
  // it therefore covers every subset.
  const double own_charges = problem_->charge(current_.support) - problem_->charge({});
  bound_ = std::max(bound_, neighbours_.cut().bound(problem_->budget()) - own_charges);
  return moves;
}

// Fits the trial's support, which the move leads to. Returns whether it stayed below the cutoff.
bool LocalSearch::try_move(const Neighbours::Move& move, LinearSettings limits) {
  limits.cutoff -= problem_->charge(trial_.support);
  neighbours_.fit(*problem_, move, limits, solver_, trial_.fit);
  return trial_.fit.bound < limits.cutoff;
}

// A group without a charge never hurts. One with a charge has to earn it.
bool LocalSearch::add_one(const std::vector<Neighbours::Move>& moves) {
  constexpr Index kMostRefused = 3;  // since predictions err, more than one gets a fit
  const Constraints& constraints = problem_->constraints;
  Index refused = 0;
  for (const Neighbours::Move& move : moves) {
    const Index group = outside_[move.add];
    const bool is_charged = constraints.charge(group) > 0;
    if (!constraints.admits(current_.support, group)) continue;
    if (is_charged && refused == kMostRefused) continue;
    trial_.support = current_.support;
    trial_.support.push_back(group);
    try_move(move, Neighbours::rough(settings_->fit));
    if (!is_charged || improves(trial_)) {
      std::swap(current_, trial_);
      return true;
    }
    ++refused;
  }
  return false;
}

// Adds up to `count` of the most promising groups at once, if they have no charge.
bool LocalSearch::add_stride(const std::vector<Neighbours::Move>& moves, Index count) {
  const Constraints& constraints = problem_->constraints;
  const Index before = length(current_.support);
  for (Index m = 0; m < count && constraints.charge(outside_[moves[m].add]) == 0; ++m) {
    const Index group = outside_[moves[m].add];
    if (constraints.admits(current_.support, group)) current_.support.push_back(group);
  }
  if (length(current_.support) == before) return false;
  Fit& fit = current_.fit;
  problem_->list_columns(current_.support, fit.columns);
  fit.weights.conservativeResizeLike(Matrix::Zero(length(fit.columns), fit.weights.cols()));
  fit.evaluate(problem_->linear);
  solver_.solve(problem_->linear, Neighbours::rough(settings_->fit), fit);
  return true;
}

void LocalSearch::fill() {
  // A large budget is filled in strides of this share, and the swaps repair what that gets wrong.
  constexpr Index kStrides = 16;
  const Index before = length(current_.support);
  while (length(current_.support) < problem_->budget()) {
    const auto& moves = look_around();
    const Index stride = (problem_->budget() - length(current_.support)) / kStrides + 1;
    const bool added = (stride > 1 && add_stride(moves, stride)) || add_one(moves);
    if (!added) break;
    incumbents_->offer(current_.support, current_.fit);
  }
  if (length(current_.support) > before) finish_fit();
}

// Moves to the first untried neighbour that is better. If there is none, it may instead move to the
// best of them, which is how the search leaves a local optimum. Returns whether it moved.
bool LocalSearch::swap(Index& sidesteps) {
  constexpr Index kMostFitted = 12;   // and two more for each subset that is wanted
  constexpr Index kListedPerFit = 4;  // since some will have been tried
  look_around();
  const Index wanted = std::min(settings_->n_best, length(outside_) * problem_->budget());
  const Index most = std::min(problem_->budget(), kMostFitted) + 2 * wanted;
  LinearSettings limits = settings_->fit;
  if (sidesteps <= 0) limits.cutoff = std::max(objective(current_), incumbents_->threshold());
  bool has_best = false;
  Index fitted = 0;
  for (const Neighbours::Move& move : neighbours_.swaps(*problem_, kListedPerFit * most)) {
    if (fitted == most) break;
    trial_.support = current_.support;
    trial_.support.erase(trial_.support.begin() + move.drop);
    trial_.support.push_back(outside_[move.add]);
    if (!tried_.insert(sorted_copy(trial_.support)).second) continue;
    ++fitted;
    if (!try_move(move, limits)) continue;
    incumbents_->offer(trial_.support, trial_.fit);
    if (has_best && objective(trial_) >= objective(best_)) continue;
    has_best = true;
    std::swap(best_, trial_);
    if (improves(best_)) break;
    limits.cutoff = std::min(limits.cutoff, std::max(objective(best_), incumbents_->threshold()));
  }
  if (!has_best) return false;
  if (!improves(best_)) {
    if (sidesteps <= 0) return false;
    --sidesteps;
  }
  std::swap(current_, best_);
  return true;
}

// Gives up the first group that no longer earns its charge.
bool LocalSearch::drop() {
  for (Index at = 0; at < length(current_.support); ++at) {
    if (problem_->constraints.charge(current_.support[at]) == 0) continue;
    trial_.support = current_.support;
    trial_.support.erase(trial_.support.begin() + at);
    trial_.fit = current_.fit;
    const auto [first, rows] = problem_->rows_of(current_.support, at);
    trial_.fit.drop_columns(first, rows);
    trial_.fit.evaluate(problem_->linear);
    LinearSettings limits = settings_->fit;
    limits.cutoff = objective(current_) - problem_->charge(trial_.support);
    solver_.solve(problem_->linear, limits, trial_.fit);
    if (trial_.fit.bound >= limits.cutoff || !improves(trial_)) continue;
    std::swap(current_, trial_);
    finish_fit();
    return true;
  }
  return false;
}

void LocalSearch::run(const SubsetProblem& problem, const SubsetSettings& settings,
                      const Start& start, Incumbents& incumbents) {
  problem_ = &problem;
  settings_ = &settings;
  incumbents_ = &incumbents;
  tried_.clear();
  const Indices& candidates = problem.candidates();
  const bool takes_all =
      problem.budget() == length(candidates) && problem.constraints.are_plain(candidates);
  begin(takes_all ? candidates : start.support, start.weights);
  if (takes_all || problem.budget() == 0) {
    bound_ = current_.fit.bound + problem.charge(current_.support);
    return;
  }
  if (start.is_final) return;
  Index sidesteps = start.sidesteps;
  do {
    fill();
  } while (swap(sidesteps) || drop());
}

}  // namespace bregman
