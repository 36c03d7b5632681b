#pragma once

#include "bregman/numerics/secant_memory.hpp"
#include "bregman/subset/bounds/planned/hindsight.hpp"
#include "bregman/subset/bounds/planned/region.hpp"
#include "bregman/subset/bounds/planned/tiles.hpp"
#include "bregman/subset/bounds/quadratic_model.hpp"

namespace bregman {

// The loss's curvature at some probes, with the ridge, and damped beyond its rounding.
ModelHessian tile_hessian(const LinearProblem& linear, const Tiles& tiles, IndexSpan columns,
                          std::span<Probe* const> at, Index thinning);

// L-BFGS on one set of columns, turned inside out so that many can share each pass over the rows:
// the caller evaluates `probe`, then calls `absorb`, then `advance`.
class Descent {
 public:
  // Starts at the least point of the region's model, as hindsight corrects it, and with hindsight's
  // metric. The objective has the region's tolls, and the model's multipliers in place of signs.
  void start(const SubsetProblem& problem, const Region& region, const Hindsight& hindsight);
  // Starts at some weights, and ignores signs. It needs `measure` before it can advance.
  void start(const LinearProblem& linear, Indices columns, Vector weights);

  // Returns whether the probe is the best point so far.
  bool absorb();
  // Replaces the metric by the true Hessian at the probe, which must be the best point.
  void measure(const Tiles& tiles, Index thinning);
  // Moves the probe, and returns the fall that is predicted from the best point.
  double advance();

  // Tells hindsight where a descent on a region has led, which is taken to be the probe.
  void teach(Hindsight& hindsight) const;

  // At the best point. With tolls, it is what their dual point would show there.
  double objective() const { return best_.value + best_.dual_tolls; }
  const Vector& weights() const { return best_.weights; }

  Probe probe;

 private:
  struct Point {
    Vector weights, gradient, tolled_gradient;
    double value = kInfinity, tolls = 0, dual_tolls = 0;
  };
  struct TolledGroup {
    Index first, size;  // in coordinates
    Toll toll;
    double stiffness;  // at the latest point
  };

  void add_tolls(Point& point);
  void factor_metric(const ModelHessian& hessian, IndexSpan coordinates);

  const LinearProblem* linear_ = nullptr;
  Indices coordinates_;  // in the region's model
  Vector multipliers_, planned_weights_;
  std::vector<TolledGroup> tolled_;
  Cholesky metric_;
  SecantMemory memory_;
  Point first_, best_, latest_;
  bool overshot_ = false;
  Matrix step_, change_;
};

// Adds the ridge's gradient to the loss's, in free coordinates, and returns the ridge's value.
double add_ridge(const LinearProblem& linear, const Vector& weights, Vector& gradient);

}  // namespace bregman
