#include "bregman/single_index/learned_link.hpp"

#include "bregman/calibration/quantiles.hpp"
#include "bregman/numerics/kernels.hpp"
#include "bregman/numerics/line_search.hpp"

namespace bregman {
namespace {

// All of these are our own choices.
constexpr Index kPieces = 16;
constexpr double kLogSlopeLimit = 3;
constexpr double kRoughness = 0.75, kPull = 0.1;  // on differences of log-slopes, and on each
constexpr double kSteepnessPower = 4;
// The estimated gain in log-likelihood for which to leave the sigmoid. Estimates of overfitting are
// rough, so a curve must also gain a share of that estimate.
constexpr double kEvidence = 2, kDoubt = 0.25;
// Leaving rows out is skipped where a Hessian costs too much, and where the loss is so many times
// the number of weights that overfitting is negligible.
constexpr Index kMostColumns = 1024;
constexpr double kAmpleLoss = 50;
// Above this many columns, exact leverages would cost more than all the rest, and are estimated.
constexpr Index kMostExactColumns = 128;
// On the logistic fit's gap: as a start, beside estimated leverages, and beside exact ones.
constexpr double kRoughFit = 1e-3, kFairFit = 1e-5, kExactFit = 1e-10;
// A curve is hopeless unless its training loss leaves room for this share of the overfitting: the
// tempered line's or, among many columns, where a curve seldom lessens it, the logistic fit's.
constexpr double kTemperedShare = 0.5, kUntemperedShare = 0.9;
constexpr Index kWidestMetric = 256;  // columns for which the descent builds a full metric
constexpr double kHope = 8;           // how many more times its latest progress may be repeated
// Among many columns, what is gained after this many rounds is mostly a fit to the noise.
constexpr Index kWidePatience = 15;
constexpr Index kRoundsForProgress = 5;
constexpr double kLeastProgress = 1e-4, kLeastSlope = 1e-9;  // relative to the objective
constexpr double kFlatness = 0.8, kLongestStep = 8;          // of the line search

bool is_wide(const Fit& fit) { return length(fit.columns) > kMostExactColumns; }

Leverage leverage_for(const Fit& fit) {
  return Leverage(is_wide(fit) ? Leverage::kEstimated : Leverage::kExact);
}

// A knot on a row's own score would leave that row's slope to rounding, so knots lie on a grid that
// round numbers miss.
double off_the_rows(double knot) { return (std::floor(knot * 128 + 0.3) + 0.2) / 128; }

}  // namespace

// Knots go where the rows are and where the errors are, in equal measure: rare classes and
// outlying scores are where a link matters most.
void LearnedLink::place_knots(const LinearProblem& problem) {
  const Vector& weight = problem.sample.weight;
  Matrix mass = fit_.loss.gradient.cwiseAbs();
  mass = (mass / mass.sum()).colwise() + weight / (problem.sample.total * mass.cols());
  Keyed* entries = sorter_.input(mass.size());
  for (Index i = 0; i < mass.size(); ++i) entries[i] = {fit_.scores(i), i};
  Vector shares = Vector::LinSpaced(kPieces + 1, 0, 1);
  shares = shares.array() / 2 + (1 - (shares.array() * EIGEN_PI).cos()) / 4;  // denser at the ends
  const auto quantiles =
      weighted_quantiles(sorter_.sort(mass.size(), problem.watch), [&](Index i) { return mass(i); },
                         {&shares[1], kPieces - 1});
  std::vector<double> edges{-kInfinity};
  for (const double knot : quantiles) {
    if (off_the_rows(knot) > edges.back()) edges.push_back(off_the_rows(knot));
  }
  edges.push_back(kInfinity);
  edges_ = Eigen::Map<const Vector>(edges.data(), length(edges));
  anchor_ = edges_[edges_.size() / 2];
  anchor_ramps_ = edges_.head(pieces()).cwiseMax(anchor_).cwiseMin(edges_.tail(pieces()));

  smoothness_ = 2 * kPull * Matrix::Identity(pieces(), pieces());
  for (Index k = 0; k + 1 < pieces(); ++k) {
    smoothness_.block<2, 2>(k, k) += 2 * kRoughness * Eigen::Matrix2d{{1, -1}, {-1, 1}};
  }
}

// The tanh bounds the ratio of any two slopes and leaves the problem unconstrained.
void LearnedLink::set_slopes(const Vector& shape) {
  const Eigen::ArrayXd bounded = (shape / kLogSlopeLimit).array().tanh();
  slopes_ = (kLogSlopeLimit * bounded).exp();
  slope_derivatives_ = slopes_.array() * (1 - bounded.square());
  // A power mean: a smooth stand-in for the square of the greatest slope.
  steepness_ = std::pow(slopes_.array().pow(kSteepnessPower).mean(), 2 / kSteepnessPower);
}

// g(z) = anchor + sum of slope_k * (ramp_k(z) - ramp_k(anchor)), where ramp_k clamps to piece k.
double LearnedLink::evaluate(const LinearProblem& problem, const Matrix& scores,
                             const Matrix& weights, const Vector& shape) {
  set_slopes(shape);
  linked_.resizeLike(scores);
  link_slope_.resizeLike(scores);
  const Index count = pieces();
  const double *edges = edges_.data(), *slopes = slopes_.data();
  const double level = anchor_ - slopes_.dot(anchor_ramps_);
  for (Index i = 0; i < scores.size(); i += Pack::kSize) {
    const Pack z = Pack::load(&scores(i));
    Pack value = level, slope = 0.0;
    for (Index k = 0; k < count; ++k) {
      value = fused(slopes[k], clamp(z, edges[k], edges[k + 1]), value);
      slope = if_less(z, edges[k], slope, slopes[k]);
    }
    value.store(&linked_(i));
    slope.store(&link_slope_(i));
  }
  problem.watch.check();
  problem.loss.evaluate(linked_, loss_);
  score_gradient_ = loss_.gradient.cwiseProduct(link_slope_);

  Pack sums[kPieces];
  std::fill_n(sums, count, Pack(0.0));
  for (Index i = 0; i < scores.size(); i += Pack::kSize) {
    const Pack z = Pack::load(&scores(i)), gradient = Pack::load(&loss_.gradient(i));
    for (Index k = 0; k < count; ++k) {
      sums[k] = fused(gradient, clamp(z, edges[k], edges[k + 1]), sums[k]);
    }
  }
  const double ridge = steepness_ * problem.penalty.value(weights);
  const Eigen::ArrayXd powers = slopes_.array().pow(kSteepnessPower);
  shape_gradient_ = 2 * ridge / powers.sum() * powers / slopes_.array();
  shape_gradient_ -= loss_.gradient.sum() * anchor_ramps_;
  for (Index k = 0; k < count; ++k) shape_gradient_[k] += sums[k].sum();
  const Vector pull = smoothness_.lazyProduct(shape);
  shape_gradient_ = shape_gradient_.cwiseProduct(slope_derivatives_) + pull;
  return loss_.value + ridge + shape.dot(pull) / 2;
}

LinearProblem LearnedLink::stiffened(LinearProblem problem) const {
  return problem.with_C(problem.penalty.C() / steepness_);
}

// Of the loss in each score, without the curvature of g: Gauss-Newton's approximation.
Matrix LearnedLink::score_curvature(const LinearProblem& problem) const {
  Matrix curvature;
  problem.loss.own_curvature(loss_, curvature);
  curvature.array() *= link_slope_.array().square();
  return curvature;
}

void LearnedLink::update_shape_metric(const LinearProblem& problem) {
  constexpr Index kRows = 2048;
  Matrix curvature, ramps, block;
  problem.loss.own_curvature(loss_, curvature);
  shape_metric_.matrix() = smoothness_;
  for (Index start = 0; start < curvature.size(); start += kRows) {
    problem.watch.check();
    const Index rows = std::min(kRows, curvature.size() - start);
    ramps.resize(rows, pieces());
    for (Index k = 0; k < pieces(); ++k) {
      ramps.col(k) =
          slope_derivatives_[k] * (Eigen::Map<const Eigen::ArrayXd>(&fit_.scores(start), rows)
                                       .max(edges_[k])
                                       .min(edges_[k + 1]) -
                                   anchor_ramps_[k]);
    }
    weighted_products(ColumnBlock::of(ramps), nullptr,
                      Eigen::Map<const Vector>(&curvature(start), rows), block, problem.watch);
    shape_metric_.matrix() += block;
  }
  shape_metric_.factor(problem.watch);
}

// The unknowns lie in one column: the weights, then the shape.
Eigen::Map<Matrix> LearnedLink::weights_in(Matrix& unknowns) const {
  return {unknowns.data(), fit_.weights.rows(), fit_.weights.cols()};
}

Matrix LearnedLink::gradient(const LinearProblem& problem) const {
  Matrix all(fit_.weights.size() + pieces(), 1), of_weights;
  problem.design.correlate(fit_.columns, score_gradient_, of_weights, problem.watch);
  const Index features = fit_.weights.rows() - 1;
  of_weights.bottomRows(features) +=
      steepness_ * problem.penalty.ridge() * fit_.weights.bottomRows(features);
  weights_in(all) = of_weights;
  all.bottomRows(pieces()) = shape_gradient_;
  return all;
}

// The weights and the shape each have their own Gauss-Newton block.
void LearnedLink::update_metrics(const LinearProblem& problem) {
  const bool is_narrow = fit_.weights.rows() - 1 <= kWidestMetric;
  metric_.update(stiffened(problem), fit_.columns, score_curvature(problem),
                 intercept_ridge(problem.loss, loss_),
                 is_narrow ? Metric::kShared : Metric::kDiagonal);
  update_shape_metric(problem);
}

void LearnedLink::apply_metrics(const LinearProblem& problem, Matrix& unknowns) {
  Matrix of_weights = weights_in(unknowns);
  metric_.solve(problem.loss, of_weights);
  weights_in(unknowns) = of_weights;
  shape_metric_.solve(&unknowns(fit_.weights.size()));
}

// Moves along `step`, which is scaled to the move made. Returns the objective there.
double LearnedLink::advance(const LinearProblem& problem, LinePoint start, Matrix& step) {
  const Index features = fit_.weights.rows() - 1;
  const Matrix weight_change = weights_in(step);
  const Vector shape_change = step.bottomRows(pieces());
  problem.design.multiply(fit_.columns, weight_change, score_change_, problem.watch);
  Matrix weights;
  Vector shape;
  double objective = start.value;
  step *= line_search(start, kFlatness, kLongestStep, [&](double by) {
    trial_scores_ = fit_.scores + by * score_change_;
    weights = fit_.weights + by * weight_change;
    shape = shape_ + by * shape_change;
    objective = evaluate(problem, trial_scores_, weights, shape);
    const double ridge = weights.cwiseProduct(weight_change).bottomRows(features).sum();
    return LinePoint{objective, score_gradient_.cwiseProduct(score_change_).sum() +
                                    steepness_ * problem.penalty.ridge() * ridge +
                                    shape_gradient_.dot(shape_change)};
  });
  fit_.scores.swap(trial_scores_);
  fit_.weights.swap(weights);
  shape_.swap(shape);
  return objective;
}

// L-BFGS. It gives up once the loss is clearly not going to reach `goal`.
void LearnedLink::descend(const LinearProblem& problem, Index max_iterations, double goal) {
  Matrix last_gradient, step;
  memory_.clear();
  shape_.setZero(pieces());
  double objective = evaluate(problem, fit_.scores, fit_.weights, shape_), marked = objective;
  for (Index& round = result_.iterations; round < max_iterations; ++round) {
    const Matrix now = gradient(problem);
    // Curvature changes quickly at first, and then hardly at all.
    if (round == 0 || round == 8 || round == 64) update_metrics(problem);
    if (round > 0) memory_.remember(step, now - last_gradient);
    last_gradient = now;
    step = -now;
    memory_.apply(step, [&](Matrix& unknowns) { apply_metrics(problem, unknowns); });
    const double slope = now.cwiseProduct(step).sum();
    if (!(slope < -kLeastSlope * objective)) break;
    objective = advance(problem, {objective, slope}, step);

    // The kinks of g keep the gradient from vanishing, so the test is on progress.
    if ((round + 1) % kRoundsForProgress != 0) continue;
    const double progress = marked - objective;
    marked = objective;
    if (progress < kLeastProgress * objective || loss_.value - kHope * progress > goal) break;
    if (is_wide(fit_) && round >= kWidePatience && loss_.value > goal) break;
  }
}

Curve LearnedLink::curve() const {
  Curve g;
  for (Index k = 0; k <= pieces(); ++k) {
    const double z = k == 0 ? edges_[1] - 1 : k == pieces() ? edges_[k - 1] + 1 : edges_[k];
    const Vector ramps = edges_.head(pieces()).cwiseMax(z).cwiseMin(edges_.tail(pieces()));
    g.add(z, anchor_ + slopes_.dot(ramps - anchor_ramps_));
  }
  return g;
}

// Akaike's count for a penalised fit: the share of the shape that the data decide, summed.
double LearnedLink::shape_parameters(const LinearProblem& problem) {
  update_shape_metric(problem);
  Matrix penalised_share = smoothness_;
  shape_metric_.solve_rows(penalised_share, problem.watch);
  return pieces() - penalised_share.trace();
}

double LearnedLink::left_out_loss(const LinearProblem& problem) {
  // Under a curve, a shift of all scores changes the loss, so no class's weights are redundant.
  const Matrix scores = leverage_for(fit_).left_out_scores(
      stiffened(problem), fit_, score_gradient_, score_curvature(problem));
  evaluate(problem, scores, fit_.weights, shape_);
  return loss_.value;
}

// Finishes the logistic fit, and finds the line that is best for rows left out of it.
Tempering LearnedLink::left_out_line(const LinearProblem& problem, const Matrix& base_rates,
                                     Fit& logistic) {
  linear_.solve(problem, {.tolerance = is_wide(logistic) ? kFairFit : kExactFit}, logistic);
  linear_.polish(problem, {}, logistic);
  Matrix curvature;
  problem.loss.own_curvature(logistic.loss, curvature);
  // One class's weights are redundant, so each score is stiffer than it would be alone.
  curvature *= double(problem.loss.width()) / problem.loss.free_width();
  const Matrix scores =
      leverage_for(logistic).left_out_scores(problem, logistic, logistic.loss.gradient, curvature);
  return temper(problem, scores, base_rates);
}

// The loss that the curve should have on new rows, or infinity unless its own is `enough`.
double LearnedLink::expected_loss(const LinearProblem& problem, bool leaves_out, double enough) {
  const double loss = loss_.value;
  if (!(loss < enough)) return kInfinity;
  const double parameters = shape_parameters(problem);
  return parameters + (leaves_out ? left_out_loss(problem) : loss);
}

void LearnedLink::keep_curve(const LinearProblem& problem, double gain) {
  const double stretch = slopes_.maxCoeff();
  result_.model = problem.design.in_caller_units(fit_.columns, stretch * fit_.weights);
  result_.log_odds = curve();
  for (double& knot : result_.log_odds.x) knot *= stretch;
  result_.gain = gain;
}

void LearnedLink::keep_line(const LinearProblem& problem, const Tempering& line,
                            const Matrix& base_rates, Fit& logistic) {
  const double gain = line.untempered_loss - line.loss, factor = gain > kEvidence ? line.factor : 1;
  logistic.weights.topRows(1) += (1 / factor - 1) * base_rates;
  result_.model = problem.design.in_caller_units(logistic.columns, logistic.weights);
  result_.log_odds = {{-1, 1}, {-factor, factor}};
  result_.gain = gain > kEvidence ? gain : 0;
}

// Chooses among three links by the loss that each should have on new rows: the identity, a line of
// lesser slope that undoes the weights' overconfidence, and the learned curve.
const LearnedLink::Result& LearnedLink::fit(const LinearProblem& problem, Index max_iterations) {
  Fit logistic;
  logistic.start(problem, problem.design.varying_columns());
  const Matrix base_rates = logistic.weights.topRows(1);
  linear_.solve(problem, {.tolerance = kRoughFit}, logistic);

  // Without leaving rows out, Akaike's criterion puts the overfitting at one unit for each weight.
  const double weights = double(length(logistic.columns)) * problem.loss.free_width();
  const bool leaves_out =
      length(logistic.columns) <= kMostColumns && logistic.loss.value < kAmpleLoss * weights;
  const Tempering line = leaves_out ? left_out_line(problem, base_rates, logistic)
                                    : Tempering{1, logistic.loss.value, logistic.loss.value};
  const double trained = logistic.loss.value;
  const double loss_to_beat =
      line.loss - kEvidence - kDoubt * (leaves_out ? line.loss - trained : weights);
  const double goal =
      loss_to_beat - (is_wide(logistic) ? kUntemperedShare * (line.untempered_loss - trained)
                                        : kTemperedShare * (line.loss - trained));
  const double enough = is_wide(logistic) ? goal : loss_to_beat;
  double curve_loss = kInfinity;
  result_.iterations = 0;
  if (enough > 0) {
    fit_ = logistic;
    place_knots(problem);
    descend(problem, max_iterations, goal);
    curve_loss = expected_loss(problem, leaves_out, enough);
  }

  if (curve_loss < loss_to_beat) {
    keep_curve(problem, line.untempered_loss - curve_loss);
  } else {
    if (!leaves_out) linear_.solve(problem, {}, logistic);
    keep_line(problem, line, base_rates, logistic);
  }
  result_.iterations += logistic.iterations;
  return result_;
}

}  // namespace bregman
