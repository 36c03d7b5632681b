#pragma once

#include "bregman/subset/bounds/planned/model_error.hpp"
#include "bregman/subset/bounds/planned/tiles.hpp"
#include "bregman/subset/bounds/quadratic_model.hpp"
#include "bregman/subset/node.hpp"

namespace bregman {

// What the threads and the searches of one problem make once, when the first of them needs it.
class SharedTables {
 public:
  // No model has more coordinates, so that a very wide table needs no square matrix.
  static constexpr Index kLargestModel = 2000;

  explicit SharedTables(const SubsetProblem& problem) : problem_(problem) {}

  // For least squares: a quadratic below the objective of every support of the node, with signs
  // relaxed. There is none if the node is too wide.
  std::optional<QuadraticModel> least_squares(const Node& node);

  // Null if the table does not suit single precision, or a dense copy of it would be too large.
  const Tiles* tiles();

  // Each node takes a copy, and leaves what it has learned for the next.
  ModelError model_error();
  void keep(const ModelError& error);

 private:
  std::unique_lock<std::mutex> lock();

  const SubsetProblem& problem_;
  std::mutex mutex_;
  std::optional<QuadraticModel> gram_;  // of all candidates
  std::optional<ModelError> model_error_;
  std::optional<std::unique_ptr<Tiles>> tiles_;
};

}  // namespace bregman
