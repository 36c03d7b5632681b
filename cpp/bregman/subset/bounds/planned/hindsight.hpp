#pragma once

#include "bregman/subset/bounds/quadratic_model.hpp"

namespace bregman {

// What earlier regions have shown of the optima of one model. Regions that are planned in a row
// share most of their columns and end at much the same objective, so the model errs on them alike,
// and each descent can begin where it would otherwise be after two or three passes. It only steers.
class Hindsight {
 public:
  // The first metric, on the coordinates of the model.
  explicit Hindsight(std::shared_ptr<const ModelHessian> metric);

  // How far optima lay from the model's, on some of its coordinates.
  Vector offset(IndexSpan coordinates) const { return offset_(coordinates); }
  void learn_offset(IndexSpan coordinates, const Vector& offset);

  // The first metric, after a BFGS update by each step that was learned from.
  const ModelHessian& metric() const { return corrected_ ? *corrected_ : *first_metric_; }
  void learn_step(IndexSpan coordinates, const Vector& step, const Vector& change,
                  const Watch& watch);
  double step_cost() const { return 2 * double(metric().matrix.size()); }  // in multiplications

 private:
  void multiply(IndexSpan coordinates, const Vector& x, Vector& out) const;

  std::shared_ptr<const ModelHessian> first_metric_;
  std::optional<ModelHessian> corrected_;
  Vector offset_, sightings_, expected_, observed_, regression_;
  Cholesky factor_;
};

}  // namespace bregman
