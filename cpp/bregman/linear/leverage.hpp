// How a fit would do on new rows, from the training rows alone and without splitting them.
#pragma once

#include "bregman/linear/solver.hpp"

namespace bregman {

// Finds each row's reach, x' inverse(X' D X + ridge) x for a curvature D: how far the row's own
// score moves when a unit of its gradient is taken out of the fit.
class Leverage {
 public:
  // An estimate costs about one rough fit, where the exact answer needs two Hessians for each
  // score. A rough one may be a fifth off in the leverages' sum, so it cannot compare ridges.
  enum Method { kExact, kEstimated, kRough };
  explicit Leverage(Method method = kExact) : method_(method) {}

  // Each row's scores, had one of its observations been left out: a Newton step from the optimum.
  // `gradient` and `curvature` are the weighted loss's derivatives in each score. Classes are taken
  // one at a time, and weights that their signs hold at zero stay there.
  Matrix left_out_scores(const LinearProblem& problem, const Fit& fit, const Matrix& gradient,
                         const Matrix& curvature);

  // The loss at those scores, for a fit of the problem's own loss.
  double left_out_loss(const LinearProblem& problem, const Fit& fit);

  // Moves an evaluated fit towards its optimum by Newton steps on the products of the last call,
  // which spares a Hessian where the curvature has hardly changed. Returns whether it arrived.
  bool refit(const LinearProblem& problem, double tolerance, Fit& fit);

 private:
  void factor(const LinearProblem& problem, double on_intercept);
  void find_reach(const LinearProblem& problem, const Matrix& curvature, double on_intercept);
  void estimate_reach(const LinearProblem& problem, const Matrix& curvature);
  double probe_freedom(const LinearProblem& problem, const Vector& curvature, Fit& probe);

  Method method_;
  Indices columns_;
  Matrix reach_;  // rows by scores

  Indices known_columns_;  // what products_ was last made from
  Matrix known_curvature_, products_;
  Cholesky cholesky_;
  std::vector<Fit> probes_;
  LinearSolver solver_;
};

}  // namespace bregman
