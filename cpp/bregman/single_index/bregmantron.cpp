#include "bregman/single_index/bregmantron.hpp"

#include "bregman/isotonic/targets.hpp"

namespace bregman {

struct BregmanTron::Problem {
  const Design& design;
  const Sample& sample;
  const Vector& y;
  const BregmanTronSettings& settings;
  const Watch& watch;
  Indices columns = design.varying_columns();
  Vector share = sample.weight / sample.total;  // makes a sum over rows an expectation
  double mean = share.dot(y);
  double radius = theorem_applies() || settings.rate == BregmanTronSettings::Rate::kTheorem
                      ? largest_row_norm(design, columns, share, watch)
                      : 0;

  bool projects_previous() const {
    return settings.target == BregmanTronSettings::Target::kPrevious;
  }
  bool theorem_applies() const { return projects_previous() && settings.stability; }
};

namespace {

constexpr double kLargestScores = 1e150;  // whose squares are finite
constexpr double kZeroGradient = 1e-14;
// The automatic least slope is the lesser of a share of the greatest, and that which rises by a
// little over all the scores. That rise lifts the mean prediction, so rare labels need it smaller.
constexpr double kShareOfMaxSlope = 0.01, kLeastRise = 0.02, kShareOfRarerLabel = 0.1;

}  // namespace

std::pair<double, double> unit_targets(const Sample& sample, Values target, Vector& y) {
  y.resize(sample.size());
  for (Index i = 0; i < sample.size(); ++i) {
    y[i] = target[sample.rows[sample.rows[i] == Sample::kPadding ? 0 : i]];
    require(std::abs(y[i]) <= kLargestTarget, kBadTarget);
  }
  const double low = y.minCoeff(), range = y.maxCoeff() - low;
  y = (y.array() - low) / (range > 0 ? range : 1);
  return {low, range};
}

// The theorem's p*, which depends on the step that is taken.
double BregmanTron::p_star(const Problem& problem, double rate) const {
  double predicted = 0;
  for (Index i = 0; i < problem.sample.size(); ++i) {
    predicted += problem.share[i] * result_.link.view()(last_scores_[i] + rate * score_change_(i));
  }
  return std::max(problem.mean, predicted);
}

double BregmanTron::choose_rate(const Problem& problem, Index round) {
  const BregmanTronSettings& settings = problem.settings;
  if (settings.rate == BregmanTronSettings::Rate::kGiven) return settings.given_rate;
  if (settings.rate == BregmanTronSettings::Rate::kTheorem) {
    constexpr int kFixedPointSteps = 12;
    const Theorem theorem{settings.theorem_slack(round, settings.min_slope(round)),
                          settings.finite_slope(round), problem.radius, gradient_.norm()};
    double rate = 0;
    for (int i = 0; i < kFixedPointSteps; ++i) rate = theorem.longest_rate(p_star(problem, rate));
    return rate;
  }
  const double slope = settings.finite_slope(round);
  const double safe = automatic_rate_.safe(gradient_, score_change_, problem.share) / slope;
  // A link that is not refitted to the labels leaves the gradient no curvature to measure.
  if (problem.projects_previous()) return safe;
  // Only stopping early holds the weights back, and steps that add up to C * rows act like a ridge.
  // This is logistic regression's C = 1, whose link has a quarter of the slope. A number may
  // have far less noise than a label, so it gets no budget.
  constexpr double kLikeC = 0.25;
  const double budget =
      problem.sample.classes() > 1 ? kLikeC * problem.sample.total / slope : kInfinity;
  return automatic_rate_.next(gradient_, safe, problem.mean, budget);
}

// Step 2. Tied scores are pooled, along with the target of Step 3. Returns how far the
// order has changed.
double BregmanTron::sort_scores(const Problem& problem) {
  require(scores_.cwiseAbs().sum() < kLargestScores,
          "The scores overflowed: learning_rate is too large.");
  const auto [sorted, disorder] =
      sorter_.sort_again(scores_.data(), length(sorted_), problem.watch);
  sorted_ = sorted;
  if (problem.projects_previous()) {
    // The divergence from the last fit is linear in that fit's inverse under the link.
    last_scores_ = last_scores_.cwiseMax(result_.link.x.front()).cwiseMin(result_.link.x.back());
  }
  const Vector& targets = problem.projects_previous() ? last_scores_ : problem.y;
  tied_.assign(sorted_, targets.data(), problem.share.data());
  return disorder;
}

SlopeConstraints BregmanTron::constraints(const Problem& problem, Index round) const {
  const BregmanTronSettings& settings = problem.settings;
  SlopeConstraints limits{0, settings.max_slope(round), 0, 1};
  if (settings.stability) {  // equation (115)
    const double first = result_.link.view()(sorted_.front().key);
    limits.low = (1 - settings.stability->beta) * first;
    limits.first_high = (1 + settings.stability->alpha) * first;
  }
  // The least slope follows the range of the scores, or no link would fit between 0 and 1.
  const double steepest_possible =
      (1 - limits.low) / std::max(sorted_.back().key - sorted_.front().key, 1e-300);
  const double rarer = std::min(problem.mean, 1 - problem.mean);
  const double automatic =
      std::min(kShareOfMaxSlope * std::min(limits.max_slope, settings.kLargestSlope),
               std::min(kLeastRise, kShareOfRarerLabel * rarer) * steepest_possible);
  limits.min_slope = settings.min_slopes.empty()
                         ? automatic
                         : std::min(settings.min_slope(round), steepest_possible);
  return limits;
}

// Step 3 as Nock and Menon have it: minimise E[U*(f) - f * inverse_link(last fit)].
void BregmanTron::project_previous(const Problem& problem, const SlopeConstraints& limits) {
  const Points points = tied_.points();
  Curve inverse;
  for (Index k = 0; k < length(result_.link.x); ++k) {
    if (k == 0 || result_.link.y[k] > inverse.x.back())
      inverse.add(result_.link.y[k], result_.link.x[k]);
  }
  const auto derivatives = [&](const Vector& fit, Vector& gradient, Vector& curvature) {
    for (Index i = 0; i < points.count; ++i) {
      const Index k = last_at_most({inverse.x.data(), inverse.x.size() - 1}, fit[i]);
      const double slope = (inverse.y[k + 1] - inverse.y[k]) / (inverse.x[k + 1] - inverse.x[k]);
      gradient[i] =
          points.weight[i] * (inverse.y[k] + slope * (fit[i] - inverse.x[k]) - points.y[i]);
      curvature[i] = points.weight[i] * slope;
    }
  };
  projected_.resize(points.count);
  for (Index i = 0; i < points.count; ++i) projected_[i] = result_.link.view()(points.y[i]);
  constexpr double kRounding = 1e-17;
  constexpr int kMostSteps = 200;
  const double tolerance = kRounding * (inverse.y.back() - inverse.y.front());
  projection_.solve(points.x, limits, derivatives, {tolerance, kMostSteps}, false, projected_,
                    problem.watch);
  // Rounding in a damped step must not leave the link falling, or outside [0, 1].
  double* values = tied_.y();
  for (Index i = 0; i < points.count; ++i) {
    values[i] = std::clamp(projected_[i], i > 0 ? values[i - 1] : 0.0, 1.0);
  }
}

// Step 4, FIT. The ends continue at the link's mean slope, which is our choice of allowed slope.
void BregmanTron::interpolate(const Problem& problem, const SlopeConstraints& limits) {
  Curve& link = result_.link;
  const bool knows_tight = !problem.projects_previous() && limits.max_slope < kInfinity;
  collect_knots(tied_.points(), knows_tight ? solver_.tight() : nullptr, link);
  const double first = link.x.front(), last = link.x.back();
  const double rise = link.y.back() - link.y.front();
  if (!problem.settings.extend) {
    if (first == last) link.add(last + 1 + std::abs(last), link.y.back());
    return;
  }
  constexpr double kLevel = 1e-9;  // a rise too small to give a slope
  const double slope =
      std::clamp(rise > kLevel ? rise / (last - first) : 1.0, limits.min_slope, limits.max_slope);
  if (link.y.front() > 0) {
    link.x.insert(link.x.begin(), std::nextafter(first - link.y.front() / slope, -kInfinity));
    link.y.insert(link.y.begin(), 0);
  }
  if (link.y.back() < 1) link.add(std::nextafter(last + (1 - link.y.back()) / slope, kInfinity), 1);
}

// Reads each row's fitted value, and integrates the link for the matching loss.
void BregmanTron::measure(const Problem& problem, Round& round) {
  const auto [x, values, shares, count] = tied_.points();
  double* fitted = fitted_.data();
  Index at = 0;
  for (const auto [score, i] : sorted_) {
    if (score != x[at]) ++at;
    fitted[i] = values[at];
  }
  round.squared_error = problem.share.dot((problem.y - fitted_).cwiseAbs2());
  // Targets between 0 and 1 can lie beyond a link that is not extended, where U* is infinite.
  round.loss = round.squared_error;
  if (!problem.settings.extend) return;

  const Curve& link = result_.link;
  double potential = (x[0] - link.x.front()) * values[0] / 2, expected = shares[0] * potential;
  for (Index k = 1; k < count; ++k) {
    potential += (x[k] - x[k - 1]) * (values[k - 1] + values[k]) / 2;
    expected += shares[k] * potential;
  }
  potential += (link.x.back() - x[count - 1]) * (values[count - 1] + 1) / 2;
  const double conjugate = problem.mean * (link.x.back() - potential);  // E[y] U*(1)
  round.loss = expected - problem.share.cwiseProduct(problem.y).dot(scores_.col(0)) + conjugate;
}

// The first link is a clipped line that predicts the mean at a score of zero.
void BregmanTron::start(const Problem& problem) {
  const double slope = problem.settings.finite_slope(0);
  weights_.setZero(length(problem.columns), 1);
  scores_.setZero(problem.sample.size(), 1);
  fitted_.setConstant(problem.sample.size(), problem.mean);
  result_.link = {{-problem.mean / slope, (1 - problem.mean) / slope}, {0, 1}};
  Keyed* entries = sorter_.input(problem.sample.size());
  Index count = 0;
  for (Index i = 0; i < problem.sample.size(); ++i) {
    if (problem.share[i] > 0) entries[count++] = {0, i};
  }
  sorted_ = sorter_.sort(count, problem.watch);
  automatic_rate_ = {};
  result_.history.clear();
  result_.converged = false;
}

// Lemma E. This is the direction of descent.
void BregmanTron::update_gradient(const Problem& problem) {
  residual_ = problem.share.cwiseProduct(problem.y - fitted_);
  problem.design.correlate(problem.columns, residual_, gradient_, problem.watch);
}

// Step 1. Returns the rate, which is not positive if the theorem has no step left to offer.
double BregmanTron::step(const Problem& problem, Index round) {
  problem.design.multiply(problem.columns, gradient_, score_change_, problem.watch);
  last_scores_ = scores_;
  const double rate = choose_rate(problem, round);
  if (!(rate > 0)) return rate;
  weights_ += rate * gradient_;
  scores_ += rate * score_change_;
  return rate;
}

// Steps 2 to 4.
BregmanTron::Round BregmanTron::refit_link(const Problem& problem, Index round, double rate) {
  const double last_p_star = problem.theorem_applies() ? p_star(problem, rate) : 0;
  // Rows that have moved by a place or two leave the last round's tight constraints a good guess.
  constexpr double kLikeLast = 0.35;
  const bool is_like_last = sort_scores(problem) < kLikeLast && round > 0;
  const SlopeConstraints limits = constraints(problem, round);
  Round record{0, 0, rate, limits.min_slope, limits.max_slope, 0};
  if (problem.theorem_applies()) {
    const Theorem theorem{problem.settings.theorem_slack(round, limits.min_slope), limits.max_slope,
                          problem.radius, gradient_.norm()};
    record.theorem_holds = theorem.holds(last_p_star, rate);
  }
  if (problem.projects_previous()) {
    project_previous(problem, limits);
  } else {
    solver_.solve(tied_.points(), limits, tied_.y(), problem.watch, is_like_last);
  }
  interpolate(problem, limits);
  measure(problem, record);
  return record;
}

const BregmanTron::Result& BregmanTron::fit(const Design& design, const Sample& sample,
                                            const Vector& y, const BregmanTronSettings& settings,
                                            const Watch& watch) {
  const Problem problem{design, sample, y, settings, watch};
  start(problem);
  double small_gradient = 0;
  for (Index round = 0; round < settings.max_rounds; ++round) {
    watch.check();
    update_gradient(problem);
    if (round == 0) small_gradient = std::max(settings.tolerance * gradient_.norm(), kZeroGradient);
    result_.converged = gradient_.norm() <= small_gradient;
    if (result_.converged) break;
    const double rate = step(problem, round);
    if (!(rate > 0)) break;
    result_.history.push_back(refit_link(problem, round, rate));
  }
  result_.model = design.in_caller_units(problem.columns, weights_);
  return result_;
}

}  // namespace bregman
