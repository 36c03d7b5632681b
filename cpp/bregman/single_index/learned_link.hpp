#pragma once

#include "bregman/linear/solver.hpp"
#include "bregman/single_index/link_descent.hpp"

namespace bregman {

// Learns weights W and a rising piecewise-linear g, where the class probabilities are the sigmoid,
// or the softmax, of g(X W). It starts from logistic regression, where g is the identity, and tries
// another line, then a curve. Each is kept if its loss on new rows should be less than the last's.
class LearnedLink {
 public:
  struct Result {
    Coefficients model;
    Curve log_odds;  // g, with a greatest slope of at most 1
    double gain;     // the estimated fall in log loss from logistic regression, on as many new rows
    Index iterations;
  };

  // `problem` has the logistic loss.
  const Result& fit(const LinearProblem& problem, Index max_iterations);

 private:
  bool is_wide() const;
  void leave_rows_out(const LinearProblem& problem);
  double try_line(const LinearProblem& problem, const Matrix& base_rates);
  void try_curve_alone(const LinearProblem& problem, double line_loss, Index max_iterations);
  void try_curve_and_weights(const LinearProblem& problem, double line_loss, double overfitting,
                             bool negligible, Index max_iterations);
  void choose_by_training_loss(const LinearProblem& problem, double overfitting,
                               Index max_iterations);
  void choose_by_left_out_loss(const LinearProblem& problem, const Matrix& base_rates,
                               Index max_iterations);
  void keep(const LinearProblem& problem, const Matrix& weights, Curve g, double stretch,
            double loss);
  void keep_curve(const LinearProblem& problem, Matrix weights, double loss);

  LinearSolver linear_;
  LinkDescent descent_;
  Fit logistic_;
  Fit left_out_;  // the logistic fit, with each row scored by weights that were fitted without it
  double logistic_loss_ = 0;  // on new rows
  Result result_;
};

}  // namespace bregman
