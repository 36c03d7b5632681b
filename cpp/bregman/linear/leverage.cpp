#include "bregman/linear/leverage.hpp"

#include <random>

namespace bregman {
namespace {

// For each row, the sum over columns of x^2 / (the Hessian's diagonal without that row). This would
// be the reach of a row that was not in the fit, if no two columns were correlated.
Vector uncorrelated_reach(const LinearProblem& problem, IndexSpan columns,
                          const Vector& curvature) {
  const Design& design = problem.design;
  const auto stored = design.compressed();
  const double total = curvature.sum(), ridge = problem.penalty.ridge();
  Vector reach = Vector::Zero(design.rows()), values(design.rows());
  double in_every_row = 1 / total;
  for (Index j = 1; j < length(columns); ++j) {
    if (j % 16 == 0) problem.watch.check();
    const Index column = columns[j];
    const double diagonal = design.weighted_square(column, curvature, total);
    const auto term = [&](Index i, double x) {
      return x * x / (ridge + std::max(0.0, diagonal - curvature[i] * x * x));
    };
    if (!stored) {
      design.copy_column(column, values);
      for (Index i = 0; i < design.rows(); ++i) reach[i] += term(i, values[i]);
      continue;
    }
    const double offset = stored->offset[column], of_zero = offset * offset / (ridge + diagonal);
    in_every_row += of_zero;
    for (Index e = stored->start[column]; e < stored->end[column]; ++e) {
      reach[stored->row[e]] += term(stored->row[e], stored->value[e] - offset) - of_zero;
    }
  }
  return (reach.array() + in_every_row).max(0.0);
}

// The factor s at which the leverages s t / (1 + s t) add up to `freedom`. Their sum is concave in
// s, so Newton steps from zero rise to it.
double matching_factor(const Eigen::ArrayXd& t, double freedom) {
  constexpr int kMostSteps = 40;
  constexpr double kAccuracy = 1e-4;
  double factor = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    const Eigen::ArrayXd rest = (1 + factor * t).inverse();
    const double move = (freedom - factor * (t * rest).sum()) / (t * rest.square()).sum();
    factor += move;
    if (!(move > kAccuracy * factor)) break;
  }
  return factor;
}

}  // namespace

void Leverage::factor(const LinearProblem& problem, double on_intercept) {
  Matrix& hessian = cholesky_.matrix();
  hessian = products_;
  hessian.diagonal().tail(hessian.rows() - 1).array() += problem.penalty.ridge();
  hessian(0, 0) += on_intercept;
  cholesky_.factor(problem.watch);
}

bool Leverage::refit(const LinearProblem& problem, double tolerance, Fit& fit) {
  constexpr double kLeastProgress = 100;  // by which each step must shrink the next one's gain
  if (problem.loss.width() > 1 || problem.penalty.has_signs() || fit.columns != known_columns_)
    return false;
  factor(problem, intercept_ridge(problem.loss, fit.loss));
  Matrix gradient, step, score_change;
  for (double last_gain = kInfinity;;) {
    problem.design.correlate(fit.columns, fit.loss.gradient, gradient, problem.watch);
    problem.penalty.add_gradient(fit.weights, gradient);
    step = -gradient;
    cholesky_.solve(step.data());
    const double gain = -gradient.cwiseProduct(step).sum() / 2;
    if (!(gain > 0 && gain < last_gain / kLeastProgress)) return gain == 0;
    problem.design.multiply(fit.columns, step, score_change, problem.watch);
    solver_.newton().advance(problem, step, score_change, -2 * gain, 1, fit);
    if (problem.loss.is_quadratic() || gain <= tolerance * fit.objective) return true;
    last_gain = gain;
  }
}

void Leverage::find_reach(const LinearProblem& problem, const Matrix& curvature,
                          double on_intercept) {
  // Products made for curvatures this close to the present ones still serve.
  constexpr double kStaleness = 1e-3;
  Matrix root;
  Vector reach;
  const bool known = curvature.cols() == 1 && columns_ == known_columns_ &&
                     (curvature - known_curvature_).norm() <= kStaleness * curvature.norm();
  for (Index c = 0; c < curvature.cols(); ++c) {
    if (!known) {
      known_columns_ = columns_;
      known_curvature_ = curvature.col(c);
      problem.design.products(columns_, {}, known_curvature_, products_, problem.watch);
    }
    factor(problem, on_intercept);
    cholesky_.inverse_diagonal(reach, root, problem.watch);
    problem.design.quadratic_forms(columns_, root, reach, problem.watch);
    reach_.col(c) = reach;
  }
}

// Hutchinson's estimate of the sum of the leverages: how much of a target of random signs a ridge
// fit explains. The signs are the same at every C, so that errors mostly cancel in comparisons.
double Leverage::probe_freedom(const LinearProblem& problem, const Vector& curvature, Fit& probe) {
  constexpr double kLeastCurvature = 1e-12;  // of the mean; the target divides by its root
  Sample sample;
  const auto is_real = problem.sample.weight.array() > 0;
  sample.weight =
      is_real.select(curvature.array().max(kLeastCurvature * curvature.mean() + kTiny), 0.0);
  sample.inverse_weight = is_real.select(sample.weight.array().inverse(), 0.0);
  sample.total = sample.weight.sum();
  sample.rows = problem.sample.rows;
  sample.target = sample.inverse_weight.cwiseSqrt();
  std::mt19937 random;
  for (double& y : sample.target) {
    if (y != 0 && random() % 2 == 0) y = -y;  // padding, which varies by processor, draws no sign
  }

  const std::unique_ptr<Loss> loss = make_squared_loss(sample);
  const LinearProblem ridge{problem.design, sample, *loss, Penalty(problem.penalty.C()),
                            problem.watch};
  if (probe.columns == columns_) {
    probe.evaluate(ridge);
  } else {
    probe.start(ridge, columns_);
  }
  const double rows = double(is_real.count());
  // Proved, in degrees of freedom; the error is far less. A rough probe allows some for each row.
  constexpr double kAccuracy = 0.5, kRoughAccuracy = 1e-3;
  const double tolerance = std::max(kAccuracy / rows, method_ == kRough ? kRoughAccuracy : 0);
  const auto freedom_after = [&](Index most_rounds) {
    solver_.solve(ridge, {.tolerance = tolerance, .max_iterations = most_rounds}, probe);
    return rows - 2 * probe.objective;
  };
  // The estimate only rises, and the truth is at most the number of columns. Where leverages are
  // small, that bound serves once it is near.
  constexpr Index kFirstRounds = 6;
  constexpr double kNearlyAll = 0.8, kSmallLeverage = 0.25;
  const double columns = double(length(columns_));
  const bool may_round_up = method_ == kRough && columns < kSmallLeverage * rows;
  if (may_round_up && freedom_after(kFirstRounds) > kNearlyAll * columns) return columns;
  return freedom_after(LinearSettings().max_iterations);
}

// The reach without correlations is scaled so that the leverages have the sum that a probe finds.
void Leverage::estimate_reach(const LinearProblem& problem, const Matrix& curvature) {
  constexpr Index kMostProbes = 2;  // classes share the scale, so a few of them can find it
  const Index rows = curvature.rows(), probes = std::min(kMostProbes, curvature.cols());
  const Eigen::ArrayXd outside = uncorrelated_reach(problem, columns_, curvature.rowwise().mean());
  Eigen::ArrayXd pulls(rows * probes);
  double freedom = 0;
  probes_.resize(probes);
  for (Index k = 0; k < probes; ++k) {
    const auto of_class = curvature.col(k * curvature.cols() / probes);
    pulls.segment(k * rows, rows) = outside * of_class.array();
    freedom += probe_freedom(problem, of_class, probes_[k]);
  }
  const double scale = matching_factor(pulls, std::max(freedom, 0.0));
  for (Index c = 0; c < curvature.cols(); ++c) {
    reach_.col(c) = scale * outside / (1 + scale * outside * curvature.col(c).array());
  }
}

Matrix Leverage::left_out_scores(const LinearProblem& problem, const Fit& fit,
                                 const Matrix& gradient, const Matrix& curvature) {
  constexpr double kLeastRest = 1e-9;  // of 1 - leverage, whose rounding is not far below
  columns_.clear();
  for (Index j = 0; j < length(fit.columns); ++j) {
    const bool held = problem.penalty.sign(fit.columns[j]) != 0 && fit.weights(j, 0) == 0;
    if (!held) columns_.push_back(fit.columns[j]);
  }
  reach_.resizeLike(curvature);
  if (method_ == kExact) {
    find_reach(problem, curvature, intercept_ridge(problem.loss, fit.loss));
  } else {
    estimate_reach(problem, curvature);
  }
  reach_.array().colwise() /= problem.loss.repeats().array().max(1.0);
  const auto rest = (1 - reach_.array() * curvature.array()).max(kLeastRest);
  return fit.scores.array() + reach_.array() * gradient.array() / rest;
}

double Leverage::left_out_loss(const LinearProblem& problem, const Fit& fit) {
  Matrix curvature;
  problem.loss.stiffness(fit.loss, curvature);
  LossState state;
  problem.loss.evaluate(left_out_scores(problem, fit, fit.loss.gradient, curvature), state);
  return state.value;
}

}  // namespace bregman
