#include "bregman/linear/choose_ridge.hpp"

#include <map>

#include "bregman/linear/leverage.hpp"
#include "bregman/linear/row_space.hpp"

namespace bregman {
namespace {

// Multiplications that take about a millisecond, which no caller from Python would notice.
constexpr double kUnnoticedCost = 2e7;
// Losses are compared in units of the mean loss of a row. A fit is this near its optimum, and a
// weaker ridge must gain this much.
constexpr double kFitAccuracy = 1e-3, kLeastGain = 1e-2;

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
  double sum = 0, least = kInfinity;
  for (const Index column : columns.subspan(1)) {
    const double variance = std::pow(problem.design.magnitude(column), 2) / problem.sample.total;
    sum += variance;
    least = std::min(least, variance);
  }
  const double total = problem.loss.typical_curvature();
  const double of_row = total / std::max(1.0, problem.sample.total);
  return {level_near(kErased / (total * sum)), level_near(1 / (of_row * sum)),
          level_near(kUntouched / (of_row * least))};
}

// The fits at the levels that were tried, each started from the nearest before it.
class RidgePath {
 public:
  RidgePath(const LinearProblem& problem, Fit& fit) : problem_(problem), fit_(fit) {}

  double loss_at(int level);
  void leave_at(int level);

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
  const auto distance = [&](const auto& point) { return std::abs(point.first - level); };
  if (!points_.empty())
    fit_.weights = std::ranges::min_element(points_, {}, distance)->second.weights;
  const LinearProblem at = problem_.with_C(C_at(level));
  constexpr double kRoughest = 1e-5;
  const double tolerance = std::clamp(kFitAccuracy / problem_.sample.total,
                                      10 * LinearSettings::kLeastTolerance, kRoughest);
  fit_.evaluate(at);
  solver_.solve(at, {.tolerance = tolerance}, fit_);
  if (!leverage_) leverage_.emplace(affordable_method());
  const double loss = leverage_->left_out_loss(at, fit_);
  points_[level] = {fit_.weights, loss};
  return loss;
}

void RidgePath::leave_at(int level) {
  loss_at(level);
  fit_.weights = points_[level].weights;
  fit_.evaluate(problem_.with_C(C_at(level)));
}

// Walks downhill by decades. A parabola through the last three losses then says whether the
// half-decade on either side is worth a fit.
int search_levels(RidgePath& path, Levels levels, double rows) {
  int best = levels.first;
  const auto least_gain = [&] { return kLeastGain * path.loss_at(best) / std::max(1.0, rows); };
  const auto move_by = [&](int step) {
    if (best + step < levels.lowest || best + step > levels.highest) return false;
    if (!(path.loss_at(best + step) < path.loss_at(best) - least_gain())) return false;
    best += step;
    return true;
  };
  const int direction = move_by(2) ? 2 : -2;
  while (move_by(direction)) continue;
  if (best - 2 < levels.lowest || best + 2 > levels.highest) return best;
  const double rise_below = path.loss_at(best - 2) - path.loss_at(best);
  const double rise_above = path.loss_at(best + 2) - path.loss_at(best);
  constexpr double kLopsided = 3;  // the ratio at which the vertex is nearer a neighbour
  if (rise_below + rise_above < least_gain()) return best;
  if (rise_below > kLopsided * rise_above) move_by(1);
  if (rise_above > kLopsided * rise_below) move_by(-1);
  return best;
}

double choose_among(const LinearProblem& problem, Levels levels, Fit& fit) {
  RidgePath path(problem, fit);
  const int level = search_levels(path, levels, problem.sample.total);
  path.leave_at(level);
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
