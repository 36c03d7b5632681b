#include "bregman/linear/choose_ridge.hpp"

#include <map>

#include "bregman/linear/leverage.hpp"
#include "bregman/linear/row_space.hpp"

namespace bregman {
namespace {

// Multiplications that take about a millisecond, which no caller from Python would notice.
constexpr double kUnnoticedCost = 2e7;
// A fit's objective is within this many rows' mean losses of its optimum.
constexpr double kFitAccuracy = 1e-2;
// Beyond a decade above the first level, each half-decade must gain this much log-likelihood.
// Classes that happen to be separable, even with any one row left out, would otherwise ask for no
// ridge at all.
constexpr double kToll = 0.5;
constexpr double kLeastGain = 0.005;  // in log-likelihood, for which a walk goes on

// A level stands for C = 10^(level / 2).
double C_at(int level) { return std::pow(10.0, level / 2.0); }
int level_near(double C) {
  constexpr double kFarthest = 60;
  return int(std::lround(std::clamp(2 * std::log10(C), -kFarthest, kFarthest)));
}

struct Levels {
  int lowest, first, highest;
};

// The first level lets all columns together move a score by about its noise. At the lowest the
// ridge erases even the largest column, and at the highest it hardly touches the smallest.
Levels levels_for(const LinearProblem& problem, IndexSpan columns) {
  constexpr double kErased = 1e-3, kUntouched = 1e5;  // a row's curvature over the ridge's
  // One column in large units must not decide where the walk starts.
  constexpr double kLargestSay = 100;  // times the median variance
  const Sample& sample = problem.sample;
  std::vector<double> found;
  for (const Index column : columns.subspan(1)) {
    if (found.size() % 64 == 63) problem.watch.check();
    if (problem.design.has_remote_cells(column)) continue;
    found.push_back(
        problem.design.weighted_square(column, sample.weight, sample.total) / sample.total + kTiny);
  }
  if (found.empty()) found.push_back(1);
  const auto median = found.begin() + found.size() / 2;
  std::ranges::nth_element(found, median);
  const Eigen::Map<const Eigen::ArrayXd> variances(found.data(), length(found));
  const double total = problem.loss.typical_curvature();
  const double of_row = total / problem.loss.repeats().sum();
  return {level_near(kErased / (total * variances.sum())),
          level_near(1 / (of_row * variances.min(kLargestSay * *median).sum())),
          level_near(kUntouched / (of_row * variances.minCoeff()))};
}

// The fits at the levels that were tried, each started from the nearest before it.
class RidgePath {
 public:
  RidgePath(const LinearProblem& problem, Fit& fit) : problem_(problem), fit_(fit) {}

  double loss_at(int level);
  // Leaves the fit evaluated at this level, with the weights of the nearest one that was tried.
  void start_near(int level);

 private:
  struct Point {
    Matrix weights;
    double loss;
  };
  Leverage::Method affordable_method() const;

  const LinearProblem& problem_;
  Fit& fit_;
  LinearSolver solver_;
  std::optional<Leverage> leverage_;
  std::map<int, Point> points_;
};

// Exact leverages are taken where they cost no more than about the first fit did.
Leverage::Method RidgePath::affordable_method() const {
  constexpr double kLeastPasses = 10;  // a Hessian as cheap as this is in every fit
  const double cost = problem_.loss.width() * Metric::cost(problem_, fit_.columns, Metric::kShared);
  const double allowed = (kLeastPasses + fit_.iterations / 2.0) * problem_.pass_cost(fit_.columns);
  return cost <= std::max(allowed, kUnnoticedCost) ? Leverage::kExact : Leverage::kEstimated;
}

double RidgePath::loss_at(int level) {
  if (points_.contains(level)) return points_[level].loss;
  constexpr double kRoughest = 1e-4, kFinest = 1e-9;
  const double tolerance =
      std::clamp(kFitAccuracy / problem_.loss.repeats().sum(), kFinest, kRoughest);
  const LinearProblem at = problem_.with_C(C_at(level));
  start_near(level);
  if (!leverage_ || !leverage_->refit(at, tolerance, fit_))
    solver_.solve(at, {.tolerance = tolerance}, fit_);
  if (!leverage_) leverage_.emplace(affordable_method());
  const double loss = leverage_->left_out_loss(at, fit_);
  points_[level] = {fit_.weights, loss};
  return loss;
}

void RidgePath::start_near(int level) {
  const LinearProblem at = problem_.with_C(C_at(level));
  const auto distance = [&](const auto& point) { return std::abs(point.first - level); };
  const auto nearest = std::ranges::min_element(points_, {}, distance);
  if (nearest != points_.end() && nearest->second.weights != fit_.weights) {
    fit_.weights = nearest->second.weights;
    return fit_.evaluate(at);
  }
  fit_.objective = fit_.loss.value + at.penalty.value(fit_.weights);
  fit_.bound = 0;
  fit_.iterations = 0;
}

// A leave-one-out loss as a negative log-likelihood. An amount's noise has an unknown variance,
// which that loss itself estimates.
double as_likelihood(const LinearProblem& problem, double loss) {
  if (problem.sample.classes() > 1) return loss;
  return problem.loss.repeats().sum() / 2 * std::log(loss + kTiny);
}

// Walks downhill by decades. A parabola through the last three costs then says whether the
// half-decade on either side is worth a fit.
template <class Cost>
int search_levels(Levels levels, bool fits_are_cheap, Cost cost) {
  // At a ratio of rises beyond 3, the vertex is nearer to a neighbour.
  const double lopsided = fits_are_cheap ? 1 : 3;
  int best = levels.first;
  const auto is_allowed = [&](int level) {
    return level >= levels.lowest && level <= levels.highest;
  };
  const auto move_by = [&](int step) {
    const double here = cost(best);
    if (!is_allowed(best + step) || !(cost(best + step) < here - kLeastGain)) return false;
    best += step;
    return true;
  };
  const int direction = move_by(-2) ? -2 : 2;
  while (move_by(direction)) continue;
  if (!is_allowed(best - 2) || !is_allowed(best + 2)) return best;
  const double rise_below = cost(best - 2) - cost(best), rise_above = cost(best + 2) - cost(best);
  if (rise_below > lopsided * rise_above) move_by(1);
  if (rise_above > lopsided * rise_below) move_by(-1);
  return best;
}

double choose_among(const LinearProblem& problem, Levels levels, Fit& fit) {
  RidgePath path(problem, fit);
  const bool cheap = Metric::cost(problem, fit.columns, Metric::kExact) <= kUnnoticedCost / 10;
  const int level = search_levels(levels, cheap, [&](int at) {
    return as_likelihood(problem, path.loss_at(at)) + kToll * std::max(0, at - levels.first - 2);
  });
  path.start_near(level);
  return C_at(level);
}

}  // namespace

double choose_C(const LinearProblem& problem, Fit& fit) {
  if (length(fit.columns) == 1) return 1;
  const Levels levels = levels_for(problem, fit.columns);
  constexpr double kPassesOfAPath = 40;  // at the least, in the fits and probes of several levels
  const double affordable =
      std::max(kPassesOfAPath * problem.pass_cost(fit.columns), kUnnoticedCost);
  if (RowSpace::cost(problem, fit.columns) > affordable) return choose_among(problem, levels, fit);
  const RowSpace space(problem, fit.columns);
  Fit reduced = space.reduce(fit);
  const double C = choose_among(space.reduced(), levels, reduced);
  space.expand(reduced, fit);
  fit.evaluate(problem.with_C(C));
  return C;
}

}  // namespace bregman
