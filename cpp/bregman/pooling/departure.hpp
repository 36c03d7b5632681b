// Partial pooling. A segment's weights are shared weights plus a departure d, which minimises
//   loss(X (shared + d)) + sum over columns of |d_j|^2 / (2 spread_j^2).
// One round improves every segment's departure and totals what the next shared weights and
// spreads follow from. docs/batches.md derives those updates.
#pragma once

#include "bregman/loss/loss.hpp"
#include "bregman/pooling/covariance.hpp"

namespace bregman {

struct SharedModel {
  Matrix weights;  // columns by scores; the intercept is a column like any other
  Vector spread;
  Vector signs;      // -1, 0 or 1 for each column; only one score can have any
  Index common = 0;  // the leading columns, whose coupling is modelled
  double tolerance;  // a Newton step that gains less is a segment's last of the round
};

// Sums over segments, in units of the spreads. G is I less the posterior covariance: the Schur
// complement that a segment adds to the shared weights' Hessian, and its degrees of freedom.
struct RoundTotals {
  explicit RoundTotals(const SharedModel& shared);

  Matrix departure;   // columns by scores; minus the gradient in the shared weights
  Matrix schur;       // G on the common columns, with one score's beside the next's
  Matrix rare_schur;  // columns by scores; the diagonal of G on the rare columns
  // For each column, over the segments where no sign binds it: d^2, and the diagonals of G and G^2.
  Vector squares, freedom, information;
  // For the dispersion, the rows' squared gradients and what a likelihood would make of them.
  double noise = 0, expected_noise = 0;
};

class DepartureSolver {
 public:
  // Reads a segment. The loss must be that of the sample, and both must outlive the next two calls.
  void assign(const Features& features, const Sample& sample, const Loss& loss,
              const SharedModel& shared, const Watch& watch);
  // Takes projected Newton steps from the last round's departure, or from zero if that is empty.
  void improve(Values start);
  // `counts` says how many observations each row of the input stands for.
  void add_to(RoundTotals& totals, const Weights& counts) const;

  const Indices& columns() const { return x_.columns(); }
  // Scores by columns, the order in which `improve` reads it.
  Matrix departure() const { return departure_.transpose(); }

 private:
  double evaluate(Matrix& departure, LossState& state);
  void linearise();
  void find_direction();
  void refine_direction();
  void apply_hessian(const Matrix& v, Matrix& out);
  double search_line();
  void add_noise(RoundTotals& totals, const Weights& counts) const;
  void add_block(Index score, RoundTotals& totals) const;
  void add_column(Index j, Index score, double freedom, double information,
                  RoundTotals& totals) const;
  bool descend();
  bool has_new_bound() const;
  bool is_on_bound(Index j) const { return signs_[j] != 0 && shared_(j, 0) == -departure_(j, 0); }
  bool is_bound(Index j) const { return free_spread_[j] == 0; }

  const Sample* sample_ = nullptr;
  const Loss* loss_ = nullptr;
  double tolerance_ = 0;
  Watch watch_;
  SegmentMatrix x_;
  Matrix shared_;
  Vector spread_, signs_;

  Matrix departure_;
  LossState state_;
  double objective_ = 0;
  // The Newton system, in units of free_spread_, which is zero where a sign binds.
  Vector free_spread_;
  Matrix curvature_, gradient_, direction_;
  DepartureCovariance posterior_;

  Matrix trial_, weights_, scores_, residual_, preconditioned_, search_, product_;
  LossState trial_state_;
};

}  // namespace bregman
