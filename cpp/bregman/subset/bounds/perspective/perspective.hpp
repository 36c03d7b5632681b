#pragma once

#include "bregman/subset/bounds/enumeration.hpp"
#include "bregman/subset/bounds/perspective/gradient_relaxation.hpp"
#include "bregman/subset/bounds/perspective/last_place.hpp"
#include "bregman/subset/bounds/perspective/newton_relaxation.hpp"

namespace bregman {

// Bounds a node by its perspective relaxation, fixes what the bound decides, and splits the rest.
// It draws its strength from the ridge.
class Perspective final : public BoundSource {
 public:
  explicit Perspective(Enumeration& enumeration) : enumeration_(enumeration) {}

  bool process(const Proof& proof, Node& node, Outcome& outcome) override;

  // Solves a node's relaxation by whichever method its size favours.
  const Relaxation& relax(const Proof& proof, Node& node, Relaxation::Goal goal, Outcome& outcome);

 private:
  bool screen(const SubsetProblem& problem, Node& node, Outcome& outcome) const;

  Enumeration& enumeration_;
  Relaxation relaxation_;
  GradientRelaxation by_gradient_;
  NewtonRelaxation by_newton_;
  LastPlaceScreen last_place_;
};

}  // namespace bregman
