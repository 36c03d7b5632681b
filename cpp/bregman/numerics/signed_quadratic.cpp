#include "bregman/numerics/signed_quadratic.hpp"

#include <algorithm>

namespace bregman {

void SignedQuadratic::factor(const Watch& watch) {
  wanted_.clear();
  for (Index j = 0; j < held_.size(); ++j) {
    if (!held_[j]) wanted_.push_back(j);
  }
  if (is_factored_ && wanted_ == free_) return;
  is_factored_ = false;
  free_.swap(wanted_);
  Matrix& face = cholesky_.matrix();
  face.resize(length(free_), length(free_));
  for (Index j = 0; j < length(free_); ++j) {
    for (Index i = j; i < length(free_); ++i) face(i, j) = lower_(free_[i], free_[j]);
  }
  cholesky_.factor(watch);
  is_factored_ = true;
}

void SignedQuadratic::solve_free(Eigen::Ref<Vector> x) {
  packed_.resize(length(free_));
  for (Index j = 0; j < length(free_); ++j) packed_[j] = x[free_[j]];
  cholesky_.solve(packed_.data());
  x.setZero();
  for (Index j = 0; j < length(free_); ++j) x[free_[j]] = packed_[j];
}

// Goes towards the minimum over the free coordinates, and holds those that reach zero. Returns
// whether it arrived. A long move may stop many at once, and the shortest always descends.
bool SignedQuadratic::move(const Vector& signs, const Vector& start, const Vector& gradient,
                           Vector& step) {
  constexpr double kBacktrack = 0.25, kShortestTrial = 0.01;  // four trials cost less than a factor
  const auto reach = [&](Index j) {
    return signs[j] * direction_[j] < 0 ? -(start[j] + step[j]) / direction_[j] : kInfinity;
  };
  direction_ = -slope_;
  solve_free(direction_);
  double unblocked = 1;
  for (const Index j : free_) unblocked = std::min(unblocked, reach(j));

  const double value = step.dot(gradient + slope_) / 2;
  double size = 1;
  while (true) {
    trial_ = step + size * direction_;
    for (const Index j : free_) {
      held_[j] = reach(j) <= size;
      if (held_[j] || signs[j] * (start[j] + trial_[j]) < 0) trial_[j] = -start[j];
    }
    trial_slope_ = gradient;
    trial_slope_.noalias() += lower_.selfadjointView<Eigen::Lower>() * trial_;
    if (size <= unblocked || trial_.dot(gradient + trial_slope_) / 2 < value) break;
    size *= kBacktrack;
    if (size < std::max(unblocked, kShortestTrial)) size = unblocked;
  }
  step.swap(trial_);
  slope_.swap(trial_slope_);
  return std::ranges::none_of(free_, [&](Index j) { return held_[j]; });
}

// Frees every held coordinate that would descend, by more than rounding, on its allowed side.
bool SignedQuadratic::release(const Vector& signs, const Vector& gradient) {
  constexpr double kNoise = 1e-12;
  const auto pulled = held_ && signs.array() * slope_.array() < -kNoise * gradient.array().abs();
  if (!pulled.any()) return false;
  held_ = held_ && !pulled;
  return true;
}

double SignedQuadratic::minimise(const Vector& signs, const Vector& start, const Vector& gradient,
                                 Vector& step, const Watch& watch) {
  // Each release lowers the value, so only rounding could make a face recur.
  const Index most_moves = 10 * (start.size() + 3);
  step.setZero(start.size());
  slope_ = gradient;
  held_ = signs.array() != 0 && start.array() == 0 && signs.array() * gradient.array() >= 0;
  double last_minimum = kInfinity;
  for (Index moves = 0; moves < most_moves; ++moves) {
    if (moves > 0) watch.check();
    factor(watch);
    if (!move(signs, start, gradient, step)) continue;
    const double minimum = step.dot(gradient + slope_) / 2;
    if (!(minimum < last_minimum) || !release(signs, gradient)) break;
    last_minimum = minimum;
  }
  return step.dot(gradient + slope_) / 2;
}

}  // namespace bregman
