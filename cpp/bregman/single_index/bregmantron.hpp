#pragma once

#include "bregman/data/design.hpp"
#include "bregman/isotonic/projection.hpp"
#include "bregman/isotonic/regression.hpp"
#include "bregman/single_index/bregmantron_settings.hpp"
#include "bregman/single_index/step_rules.hpp"

namespace bregman {

// Reads a regression target for the sample's rows, scaled to [0, 1]. Returns its least value and
// its range.
std::pair<double, double> unit_targets(const Sample& sample, Values target, Vector& y);

// Nock and Menon's BregmanTron. With the labels as its target, no least slope and no extension, it
// is SLIsotron. Equation numbers are those of their supplement.
class BregmanTron {
 public:
  // In the order of the fields of history_ in Python.
  struct Round {
    double loss, squared_error, learning_rate, min_slope, max_slope;
    double theorem_holds;  // 1 if conditions (75) to (78) did
  };
  struct Result {
    Coefficients model;
    Curve link;
    std::vector<Round> history;
    bool converged;
  };

  // y holds a value in [0, 1] for each row of the sample.
  const Result& fit(const Design& design, const Sample& sample, const Vector& y,
                    const BregmanTronSettings& settings, const Watch& watch);

 private:
  struct Problem;
  void start(const Problem& problem);
  void update_gradient(const Problem& problem);
  double p_star(const Problem& problem, double rate) const;
  double choose_rate(const Problem& problem, Index round);
  double step(const Problem& problem, Index round);
  Round refit_link(const Problem& problem, Index round, double rate);
  double sort_scores(const Problem& problem);
  SlopeConstraints constraints(const Problem& problem, Index round) const;
  void project_previous(const Problem& problem, const SlopeConstraints& limits);
  void interpolate(const Problem& problem, const SlopeConstraints& limits);
  void measure(const Problem& problem, Round& round);

  Matrix weights_, scores_, gradient_, score_change_, residual_;
  Vector last_scores_, fitted_, projected_;
  std::span<const Keyed> sorted_;
  AutomaticRate automatic_rate_;
  Sorter sorter_;
  TiedPoints tied_;
  IsotonicSolver solver_;
  ConvexProjection projection_;
  Result result_;
};

}  // namespace bregman
