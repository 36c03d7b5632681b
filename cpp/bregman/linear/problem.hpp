#pragma once

#include "bregman/data/design.hpp"
#include "bregman/loss/loss.hpp"
#include "bregman/penalty/penalty.hpp"

namespace bregman {

// Minimise loss(X W) + penalty(W). The first row of W is the intercept.
struct LinearProblem {
  const Design& design;
  const Sample& sample;
  const Loss& loss;
  Penalty penalty;
  Watch watch;

  LinearProblem with_C(double C) const { return {design, sample, loss, penalty.with_C(C), watch}; }

  // Undoes the design's centring and scaling, and the loss's choice of origin.
  Coefficients in_caller_units(IndexSpan columns, const Matrix& weights) const;

  // Multiplications in one evaluation of the loss and its gradient on these columns.
  double pass_cost(IndexSpan columns) const {
    constexpr double kLossCost = 80, kBandwidthCost = 6;  // for each score, and each entry of X
    return design.cost(columns) * (2 * loss.width() + kBandwidthCost) +
           kLossCost * design.rows() * loss.width();
  }
};

// A point on some columns of the design, the intercept's first, and what is known about it.
struct Fit {
  Indices columns;
  Matrix weights;  // columns by scores
  Matrix scores;
  LossState loss;
  double objective = kInfinity;
  double bound = 0;  // on the optimum over these columns; no loss is negative
  Index iterations = 0;

  // Brings the scores, the loss and the objective up to date with the weights.
  void evaluate(const LinearProblem& problem) {
    problem.design.multiply(columns, weights, scores, problem.watch);
    problem.loss.evaluate(scores, loss);
    objective = loss.value + problem.penalty.value(weights);
    bound = 0;
    iterations = 0;
  }

  // Leaves the fit to be evaluated again.
  void drop_columns(Index first, Index count);

  // Starts from the intercept alone.
  void start(const LinearProblem& problem, Indices on_columns);
};

// The objective at the loss's first intercept, with no columns.
double null_objective(const LinearProblem& problem);

enum class LinearMethod { kAuto, kNewton, kLbfgs, kDual };

struct LinearSettings {
  static constexpr double kLeastTolerance = 1e-10;  // the bound's margin allows no less

  LinearMethod method = LinearMethod::kAuto;
  double tolerance = 1e-7;  // on the relative duality gap
  Index max_iterations = 1000;
  double cutoff = kInfinity;  // a solve stops once its bound reaches this

  bool is_met_by(const Fit& fit) const {
    return fit.bound >= cutoff || fit.objective - fit.bound <= tolerance * fit.objective;
  }
};

// The rows of one model, ready for any solver. Reusing it between models reuses its storage.
class Dataset {
 public:
  // Takes a design of another kind than the input's own, for this and later samples.
  void use(std::unique_ptr<Design> design) { design_ = std::move(design); }

  void assign(const Observations& observations, IndexSpan rows, const Watch& watch);

  // The problem stays valid until the next call of either method.
  LinearProblem problem(const LossChoice& loss, const Penalty& penalty, const Watch& watch);

  const Sample& sample() const { return sample_; }
  const Design& design() const { return *design_; }

 private:
  Sample sample_;
  std::unique_ptr<Design> design_;
  std::unique_ptr<Loss> loss_;
};

}  // namespace bregman
