// The terms of one additive model: everything that is fixed before its weights are solved for.
#pragma once

#include "bregman/additive/binned_design.hpp"
#include "bregman/additive/knots.hpp"
#include "bregman/additive/pilot.hpp"
#include "bregman/additive/plan.hpp"
#include "bregman/linear/solver.hpp"

namespace bregman {

// Bins the variables of one sample into a design, and then refines them. Refining outdates the
// signs, and any fit that was made before.
class AdditiveTerms {
 public:
  // `problem` is posed on `design`, whose columns are yet to be made. Its penalty plays no part.
  AdditiveTerms(const AdditivePlan& plan, const Features& features, const LinearProblem& problem,
                BinnedDesign& design);

  // Chooses directions and merges bins, as far as the plan asks, from a pilot fit under this loss.
  void refine(const LinearProblem& unpenalised, LinearSolver& solver);
  // Continues an evaluated fit on all columns, and rescales them by `adapted_scales`. The fit is
  // left evaluated.
  void adapt_scales(const LinearProblem& problem, LinearSolver& solver, Fit& fit);

  Index count() const { return length(terms_); }
  Bins bins(Index v) const;
  Index direction(Index v) const { return terms_[v].direction; }
  Indices signs() const;        // for each feature of the design
  Indices variable_of() const;  // likewise
  // For each variable, the parameters that merging its levels took from the labels.
  std::vector<double> spent_parameters() const;
  // A variable's slots by scores, given the weights of every feature. The mean row's is zero.
  Matrix effects(Index v, const Matrix& weights) const;

 private:
  struct Term {
    std::vector<double> edges;
    Index direction = 0;
    double scale = 1;  // the geometric mean of its columns' adapted scales
    double spent = 0;
    Vector mass;  // for each slot
  };

  Vector read(Index v) const;
  double blur_of(Index v) const;
  void place_edges(Index v, const Vector& x, Index pieces, Sorter& sorter);
  void encode(Index v, const Vector& x, bool with_trend);
  // Gives each free number the direction that the rows support, if there is one.
  void choose_directions(const Pilot& pilot);
  // Merges the fine bins of each number, and the levels of each category, into a few.
  void merge_bins(const Pilot& pilot);
  void merge_intervals(Index v, std::span<const Profile> profiles);
  void merge_levels(Index v, std::span<const Profile> profiles, double evidence);

  const AdditivePlan& plan_;
  const Features& features_;
  const Sample& sample_;
  BinnedDesign& design_;
  Watch watch_;
  double rows_;  // observations, which under exposures are not the sum of the weights
  Vector importance_;
  std::vector<Term> terms_;
};

}  // namespace bregman
