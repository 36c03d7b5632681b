#include "bregman/subset/bounds/planned/modeller.hpp"

namespace bregman {

bool Modeller::fit_anchor(const SubsetProblem& problem, const Tiles& tiles, double level,
                          Node& node) {
  constexpr Index kMostSteps = 20;
  constexpr double kOfDistance = 0.01, kOfObjective = 1e-6;  // the accuracy that is enough
  const LinearProblem& linear = problem.linear;
  const FreeCoordinates coordinates(linear.loss);
  Indices columns;
  problem.list_columns(node.fixed, columns);
  Probe* const probe = &anchor_.probe;
  const auto start_at = [&](const Matrix& weights) {
    Vector free;
    coordinates.from_weights(weights, free);
    anchor_.start(linear, columns, std::move(free));
    tiles.evaluate({&probe, 1});
    return anchor_.absorb();
  };
  Matrix weights = node.weights(columns, Eigen::all);
  bool improved = start_at(weights);
  if (!improved || anchor_.objective() > problem.null_objective) {
    weights.setZero();
    weights.row(0) = linear.loss.first_intercept();
    improved = start_at(weights);
  }
  if (!improved) return false;

  for (Index step = 1;; ++step) {
    if (improved) anchor_.measure(tiles, 1);
    const double fall = anchor_.advance(), objective = anchor_.objective();
    const double enough = kOfDistance * std::abs(objective - level) + kOfObjective * objective;
    if (improved && fall <= enough) break;
    if (step == kMostSteps) {
      probe->weights = anchor_.weights();
      break;
    }
    tiles.evaluate({&probe, 1});
    improved = anchor_.absorb();
  }
  coordinates.to_weights(probe->weights, weights);
  node.weights.setZero();
  node.weights(columns, Eigen::all) = weights;
  return true;
}

QuadraticModel Modeller::expand(const SubsetProblem& problem, const Tiles& tiles, const Node& node,
                                const Subset* typical) {
  const LinearProblem& linear = problem.linear;
  problem.list_columns(node.groups(), whole_.columns);
  whole_.weights.setZero(length(whole_.columns) * linear.loss.free_width());
  whole_.weights.head(anchor_.probe.weights.size()) = anchor_.probe.weights;
  Probe* const whole = &whole_;
  tiles.evaluate({&whole, 1});

  std::vector<Probe*> points{&anchor_.probe};
  if (typical != nullptr) {
    typical_.columns = typical->columns;
    FreeCoordinates(linear.loss).from_weights(typical->weights, typical_.weights);
    points.push_back(&typical_);
  }
  QuadraticModel model;
  model.hessian =
      node.hessian
          ? node.hessian
          : std::make_shared<ModelHessian>(tile_hessian(linear, tiles, whole_.columns, points, 1));
  const double value = whole_.value + add_ridge(linear, whole_.weights, whole_.gradient);
  Indices coordinates;
  model.hessian->locate(whole_.columns, coordinates);
  model.expand_at(coordinates, whole_.weights, value, whole_.gradient);
  model.relax_signs(linear, whole_.columns);
  return model;
}

}  // namespace bregman
