#include "bregman/single_index/learned_link.hpp"

#include "bregman/linear/leverage.hpp"
#include "bregman/single_index/tempering.hpp"

namespace bregman {
namespace {

// All of these are our own choices.
// The estimated gain in log-likelihood for which to take a freer model. Estimates of overfitting
// are rough, so new weights must also gain a share of that estimate.
constexpr double kEvidence = 2, kDoubt = 0.25;
// Where the loss is this many times the number of weights, overfitting is negligible.
constexpr double kAmpleLoss = 50;
// Above this many columns, exact leverages would cost more than all the rest, and are estimated.
// Weights that descend with a curve then gain little but a fit to the noise, and are left alone.
constexpr Index kMostExactColumns = 128;
// On the logistic fit's gap: as a start, beside estimated leverages, and beside exact ones.
constexpr double kRoughFit = 1e-3, kFairFit = 1e-4, kExactFit = 1e-10;
// New weights are hopeless unless their training loss leaves room for this share of overfitting.
constexpr double kLeastOverfitting = 0.5;
// A curve alone has no ridge. It needs the errors of this much loss to keep its ends in check.
constexpr double kEnoughErrors = 100;

Curve identity() { return {{-1, 1}, {-1, 1}}; }

// Whether every row's own class is more likely than not.
bool separates(const Fit& fit, const Sample& sample) {
  return (2 * fit.loss.gradient.cwiseAbs().rowwise().maxCoeff() - sample.weight).maxCoeff() <= 0;
}

}  // namespace

bool LearnedLink::is_wide() const { return length(logistic_.columns) > kMostExactColumns; }

// The weights are multiplied by `stretch`, and g's slopes divided by it.
void LearnedLink::keep(const LinearProblem& problem, const Matrix& weights, Curve g, double stretch,
                       double loss) {
  for (double& knot : g.x) knot *= stretch;
  result_.model = problem.design.in_caller_units(logistic_.columns, stretch * weights);
  result_.log_odds = g;
  result_.gain = logistic_loss_ - loss;
}

// A softmax ignores where g's origin is, but a loss on pairs of classes needs even odds at a score
// of zero, and a slope there. So with many classes the origin moves to the steepest piece.
void LearnedLink::keep_curve(const LinearProblem& problem, Matrix weights, double loss) {
  const LinkShape& shape = descent_.shape();
  Curve g = shape.curve();
  if (problem.loss.width() > 1) {
    const Index k = shape.steepest_piece();
    const double origin = (g.x[k] + g.x[k + 1]) / 2, level = g.view()(origin);
    for (double& knot : g.x) knot -= origin;
    for (double& value : g.y) value -= level;
    weights.row(0).array() -= origin;
  }
  keep(problem, weights, g, shape.greatest_slope(), loss);
}

void LearnedLink::leave_rows_out(const LinearProblem& problem) {
  linear_.solve(problem, {.tolerance = is_wide() ? kFairFit : kExactFit}, logistic_);
  linear_.polish(problem, {}, logistic_);
  Matrix curvature;
  problem.loss.stiffness(logistic_.loss, curvature);
  Leverage leverage(is_wide() ? Leverage::kRough : Leverage::kExact);
  left_out_.scores =
      leverage.left_out_scores(problem, logistic_, logistic_.loss.gradient, curvature);
  left_out_.weights = logistic_.weights;
}

// A flatter line undoes the overconfidence of many weights. Where the classes are separated, the
// ridge alone has set the confidence, and a steeper line may be due. Returns the best line's loss.
double LearnedLink::try_line(const LinearProblem& problem, const Matrix& base_rates) {
  const auto [factor, loss, untempered_loss] =
      temper(problem, left_out_.scores, base_rates, separates(logistic_, problem.sample));
  logistic_loss_ = untempered_loss;
  left_out_.scores = (factor * left_out_.scores).rowwise() + (1 - factor) * base_rates.row(0);
  left_out_.weights *= factor;
  left_out_.weights.topRows(1) += (1 - factor) * base_rates;
  if (factor > 1 || loss < logistic_loss_ - kEvidence) {
    keep(problem, left_out_.weights, identity(), std::max(1.0, 1 / factor), loss);
  } else {
    keep(problem, logistic_.weights, identity(), 1, logistic_loss_);
  }
  return loss;
}

// Fits g and the intercepts to the left-out scores, which takes no pass over X.
void LearnedLink::try_curve_alone(const LinearProblem& problem, double line_loss,
                                  Index max_iterations) {
  if (line_loss < kEnoughErrors) return;
  Fit start{{0}, left_out_.weights.topRows(1), left_out_.scores, {}};
  problem.loss.evaluate(start.scores, start.loss);
  result_.iterations += descent_.descend(problem, start, max_iterations, line_loss - kEvidence);
  const double loss = descent_.loss() + descent_.shape_parameters(problem);
  if (!(loss < line_loss - kEvidence)) return;
  left_out_.weights.topRows(1) = descent_.fit().weights;
  keep_curve(problem, left_out_.weights, loss);
}

// `overfitting` is the best line's. If it is `negligible`, the training loss stands for new rows'.
void LearnedLink::try_curve_and_weights(const LinearProblem& problem, double line_loss,
                                        double overfitting, bool negligible, Index max_iterations) {
  const double loss_to_beat = line_loss - kEvidence - kDoubt * overfitting;
  if (!(loss_to_beat > 0)) return;
  const double goal = loss_to_beat - (negligible ? 0 : kLeastOverfitting * overfitting);
  result_.iterations += descent_.descend(problem, logistic_, max_iterations, goal);
  if (!(descent_.loss() < loss_to_beat)) return;
  // One class's weights are redundant under the identity, but not under a curve.
  const Index freed =
      length(logistic_.columns) * (problem.loss.width() - problem.loss.free_width());
  double loss = descent_.shape_parameters(problem);
  loss += negligible ? descent_.loss() + double(freed) : descent_.left_out_loss(problem);
  if (loss < loss_to_beat) keep_curve(problem, descent_.fit().weights, loss);
}

void LearnedLink::choose_by_training_loss(const LinearProblem& problem, double overfitting,
                                          Index max_iterations) {
  logistic_loss_ = logistic_.loss.value;
  try_curve_and_weights(problem, logistic_loss_, overfitting, true, max_iterations);
  if (result_.gain > 0) return;
  linear_.solve(problem, {}, logistic_);
  keep(problem, logistic_.weights, identity(), 1, logistic_loss_);
}

void LearnedLink::choose_by_left_out_loss(const LinearProblem& problem, const Matrix& base_rates,
                                          Index max_iterations) {
  leave_rows_out(problem);
  const double line_loss = try_line(problem, base_rates);
  if (is_wide()) return try_curve_alone(problem, line_loss, max_iterations);
  const double overfitting = std::max(0.0, line_loss - logistic_.loss.value);
  try_curve_and_weights(problem, line_loss, overfitting, false, max_iterations);
}

const LearnedLink::Result& LearnedLink::fit(const LinearProblem& problem, Index max_iterations) {
  result_ = {};
  logistic_.start(problem, problem.design.varying_columns());
  const Matrix base_rates = logistic_.weights.topRows(1);
  linear_.solve(problem, {.tolerance = kRoughFit}, logistic_);
  // Akaike's criterion puts the overfitting at one unit for each weight.
  const double weights = double(length(logistic_.columns)) * problem.loss.free_width();
  if (logistic_.loss.value >= kAmpleLoss * weights) {
    choose_by_training_loss(problem, weights, max_iterations);
  } else {
    choose_by_left_out_loss(problem, base_rates, max_iterations);
  }
  result_.iterations += logistic_.iterations;
  return result_;
}

}  // namespace bregman
