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
  double radius = 0;  // the paper's X: the largest norm of a row

  bool projects_previous() const {
    return settings.target == BregmanTronSettings::Target::kPrevious;
  }

  double largest_row_norm() const {
    Vector column(sample.size()), squares = Vector::Zero(sample.size());
    for (const Index j : columns) {
      watch.check();
      design.copy_column(j, column);
      squares += column.cwiseAbs2();
    }
    return std::sqrt((share.array() > 0).select(squares, 0.0).maxCoeff());
  }

  // Of E[x x'], by power iteration. It approaches from below, and steps up to twice its reciprocal
  // are stable, so a fixed number of iterations is enough.
  double largest_eigenvalue() const {
    Matrix vector = Vector::LinSpaced(length(columns), 1, length(columns)).array().sin() + 0.3,
           image;
    for (int i = 0; i < 20; ++i) {
      watch.check();
      design.multiply(columns, vector.normalized(), image, watch);
      design.correlate(columns, image.cwiseProduct(share), vector, watch);
    }
    return std::max(1.0, vector.norm());  // the intercept's column gives the eigenvalue 1
  }
};

namespace {

double for_round(const std::vector<double>& schedule, Index round) {
  return schedule[std::clamp<Index>(round, 0, length(schedule) - 1)];
}

// The least epsilon of equation (94), which is delta / (1 + delta) in the theorem.
double theorem_slack(const BregmanTronSettings& settings, Index round, double min_slope) {
  const double steepest =
      std::max(for_round(settings.max_slopes, round), for_round(settings.max_slopes, round - 1));
  const auto stability = settings.stability.value_or(BregmanTronSettings::Stability{0, 0});
  return std::max({stability.alpha, stability.beta, steepest / min_slope - 1});
}

}  // namespace

void BregmanTronSettings::validate() const {
  require(!max_slopes.empty(), "max_slope needs at least one value.");
  for (Index t = 0; t < std::max(length(min_slopes), length(max_slopes)); ++t) {
    const double most = for_round(max_slopes, t);
    require(most >= 1e-30 && (most <= 1e30 || most == kInfinity),
            "max_slope must be between 1e-30 and 1e30, or infinite.");
    if (min_slopes.empty()) continue;
    const double least = for_round(min_slopes, t);
    require(least >= 0 && least <= std::min(most, 1e30),
            "Slopes must satisfy 0 <= min_slope <= max_slope in every round.");
    require(least > 0 || target == Target::kLabels,
            "target='previous' inverts the link, so it needs a positive min_slope.");
  }
  require(!stability || (stability->alpha >= 0 && stability->alpha < kInfinity &&
                         stability->beta >= 0 && stability->beta <= 1),
          "stability must be (alpha, beta) with a finite alpha >= 0 and beta between 0 and 1.");
  require(
      rate != Rate::kTheorem || (!min_slopes.empty() && theorem_slack(*this, 0, min_slopes[0]) < 1),
      "learning_rate='theorem' needs a nearly linear link: set min_slope above half of "
      "max_slope, and keep stability below 1.");
}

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

// Equation (77) with gamma = 0, given that `rate` is the step taken, on which p* depends, and
// whether that step meets conditions (75) to (78).
BregmanTron::TheoremStep BregmanTron::theorem_step(const Problem& problem, double slack,
                                                   double max_slope, double rate) const {
  double predicted = 0;
  for (Index i = 0; i < problem.sample.size(); ++i) {
    predicted += problem.share[i] * result_.link.view()(last_scores_[i] + rate * score_change_(i));
  }
  const double p_star = std::max(problem.mean, predicted), radius = problem.radius;
  const double norm = gradient_.norm(), delta = slack / (1 - slack);
  const double longest =
      (1 - slack * (2 - slack) * p_star * radius / norm) / (2 * max_slope * radius * radius);
  const double gamma = 1 - rate / longest;
  return {longest, slack < 1 && norm >= 2 * radius * std::sqrt(p_star * delta) && gamma >= -1e-9 &&
                       gamma <= std::sqrt(delta / (2 * (2 + delta))) + 1e-9};
}

// Step 2. Tied scores are pooled, along with the target of Step 3.
void BregmanTron::sort_scores(const Problem& problem) {
  require(scores_.cwiseAbs().sum() < 1e150, "The scores overflowed: learning_rate is too large.");
  Keyed* entries = sorter_.input(problem.sample.size());
  Index count = 0;
  for (Index i = 0; i < problem.sample.size(); ++i) {
    entries[count] = {scores_(i), i};
    count += problem.share[i] > 0;
  }
  sorted_ = sorter_.sort(count, problem.watch);
  tied_.reset(count);
  const double first = result_.link.x.front(), last = result_.link.x.back();
  for (const auto [score, i] : sorted_) {
    // The divergence from the last fit is linear in that fit's inverse under the link.
    const double target =
        problem.projects_previous() ? std::clamp(last_scores_[i], first, last) : problem.y[i];
    tied_.add(score, target, problem.share[i]);
  }
}

SlopeConstraints BregmanTron::constraints(const Problem& problem, Index round) const {
  const BregmanTronSettings& settings = problem.settings;
  SlopeConstraints limits{0, for_round(settings.max_slopes, round), 0, 1};
  if (settings.stability) {  // equation (115)
    const double first = result_.link.view()(sorted_.front().key);
    limits.low = (1 - settings.stability->beta) * first;
    limits.first_high = (1 + settings.stability->alpha) * first;
  }
  // The least slope follows the range of the scores, or no link would fit between 0 and 1.
  const double steepest_possible =
      (1 - limits.low) / std::max(sorted_.back().key - sorted_.front().key, 1e-300);
  limits.min_slope = settings.min_slopes.empty()
                         ? std::min(0.01 * std::min(limits.max_slope, 1e100),
                                    std::min(0.02, 0.1 * std::min(problem.mean, 1 - problem.mean)) *
                                        steepest_possible)
                         : std::min(for_round(settings.min_slopes, round), steepest_possible);
  return limits;
}

// Step 3 as the paper has it: minimise E[U*(f) - f * inverse_link(last fit)].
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
  const double tolerance = 1e-17 * (inverse.y.back() - inverse.y.front());
  projection_.solve(points.x, limits, derivatives, {tolerance, 200}, false, projected_,
                    problem.watch);
  std::ranges::copy(projected_, tied_.y());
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
  const double slope =
      std::clamp(rise > 1e-9 ? rise / (last - first) : 1.0, limits.min_slope, limits.max_slope);
  if (link.y.front() > 0) {
    link.x.insert(link.x.begin(), std::nextafter(first - link.y.front() / slope, -kInfinity));
    link.y.insert(link.y.begin(), 0);
  }
  if (link.y.back() < 1) link.add(std::nextafter(last + (1 - link.y.back()) / slope, kInfinity), 1);
}

// Reads each row's fitted value, and integrates the link along the way for the matching loss.
void BregmanTron::measure(const Problem& problem, Round& round) {
  const Points points = tied_.points();
  const Curve& link = result_.link;
  double potential = (points.x[0] - link.x.front()) * points.y[0] / 2;
  Index at = 0;
  for (const auto [score, i] : sorted_) {
    if (score != points.x[at]) {
      potential += (score - points.x[at]) * (points.y[at] + points.y[at + 1]) / 2;
      ++at;
    }
    fitted_[i] = points.y[at];
    round.loss += problem.share[i] * (potential - problem.y[i] * score);
  }
  potential += (link.x.back() - points.x[at]) * (points.y[at] + 1) / 2;
  round.loss += problem.mean * (link.x.back() - potential);  // E[y] U*(1)
  round.squared_error = problem.share.dot((problem.y - fitted_).cwiseAbs2());
  // Targets between 0 and 1 can lie beyond a link that is not extended, where U* is infinite.
  if (!problem.settings.extend) round.loss = round.squared_error;
}

const BregmanTron::Result& BregmanTron::fit(const Design& design, const Sample& sample,
                                            const Vector& y, const BregmanTronSettings& settings,
                                            const Watch& watch) {
  using Rate = BregmanTronSettings::Rate;
  Problem problem{design, sample, y, settings, watch};
  const bool theorem_applies = problem.projects_previous() && settings.stability;
  if (theorem_applies || settings.rate == Rate::kTheorem)
    problem.radius = problem.largest_row_norm();
  const double eigenvalue = settings.rate == Rate::kAuto ? problem.largest_eigenvalue() : 1;
  const auto finite_slope = [&](Index round) {
    const double slope = for_round(settings.max_slopes, round);
    return slope < kInfinity ? slope : 1;
  };

  // The first link is a clipped line that predicts the mean at a score of zero.
  weights_.setZero(length(problem.columns), 1);
  scores_.setZero(sample.size(), 1);
  fitted_.setConstant(sample.size(), problem.mean);
  result_.link = {{-problem.mean / finite_slope(0), (1 - problem.mean) / finite_slope(0)}, {0, 1}};
  result_.history.clear();
  result_.converged = false;
  double first_norm = 0;
  for (Index t = 0; t < settings.max_rounds; ++t) {
    watch.check();
    // Step 1 (Lemma E).
    residual_ = problem.share.cwiseProduct(y - fitted_);
    design.correlate(problem.columns, residual_, gradient_, watch);
    if (t == 0) first_norm = gradient_.norm();
    result_.converged = gradient_.norm() <= std::max(settings.tolerance * first_norm, 1e-14);
    if (result_.converged) break;
    design.multiply(problem.columns, gradient_, score_change_, watch);
    last_scores_ = scores_;
    double rate =
        settings.rate == Rate::kGiven ? settings.given_rate : 1 / (finite_slope(t) * eigenvalue);
    if (settings.rate == Rate::kTheorem) {
      const double slack = theorem_slack(settings, t, for_round(settings.min_slopes, t));
      rate = 0;
      for (int i = 0; i < 12; ++i) rate = theorem_step(problem, slack, finite_slope(t), rate).rate;
      if (!(rate > 0)) break;  // the theorem has no step left to offer
    }
    weights_ += rate * gradient_;
    scores_ += rate * score_change_;

    sort_scores(problem);
    const SlopeConstraints limits = constraints(problem, t);
    const bool holds =
        theorem_applies &&
        theorem_step(problem, theorem_slack(settings, t, limits.min_slope), limits.max_slope, rate)
            .holds;
    if (problem.projects_previous()) {
      project_previous(problem, limits);
    } else {
      solver_.solve(tied_.points(), limits, tied_.y(), watch);
    }
    // Rounding in a damped step must not leave the link falling, or outside [0, 1].
    double* values = tied_.y();
    for (Index i = 0; i < tied_.points().count; ++i) {
      values[i] = std::clamp(values[i], i > 0 ? values[i - 1] : 0.0, 1.0);
    }
    interpolate(problem, limits);
    measure(problem, result_.history.emplace_back(
                         Round{0, 0, rate, limits.min_slope, limits.max_slope, double(holds)}));
  }
  result_.model = design.in_caller_units(problem.columns, weights_);
  return result_;
}

}  // namespace bregman
