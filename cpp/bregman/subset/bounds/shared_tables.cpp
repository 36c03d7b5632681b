#include "bregman/subset/bounds/shared_tables.hpp"

#include "bregman/subset/bounds/least_squares/gram.hpp"

namespace bregman {

// A thread that waits must still notice an interrupt.
std::unique_lock<std::mutex> SharedTables::lock() {
  std::unique_lock held(mutex_, std::defer_lock);
  while (!held.try_lock()) {
    problem_.linear.watch.check();
    std::this_thread::yield();
  }
  return held;
}

std::optional<QuadraticModel> SharedTables::least_squares(const Node& node) {
  Indices columns, all_columns;
  problem_.list_columns(node.groups(), columns);
  problem_.list_columns(problem_.candidates(), all_columns);
  if (length(columns) > kLargestModel) return {};
  QuadraticModel model;
  if (length(all_columns) > kLargestModel) {
    model = least_squares_model(problem_, node.groups());
  } else {
    const auto held = lock();
    if (!gram_) gram_ = least_squares_model(problem_, problem_.candidates());
    model = *gram_;
  }
  if (!problem_.linear.penalty.has_ridge()) {
    Indices fixed_columns;
    problem_.list_columns(node.fixed, fixed_columns);
    remove_redundant_columns(problem_.linear, fixed_columns, model);
  }
  model.relax_signs(problem_.linear, columns);
  return model;
}

ModelError SharedTables::model_error() {
  const auto held = lock();
  return model_error_ ? *model_error_ : ModelError(length(problem_.columns_of));
}

void SharedTables::keep(const ModelError& error) {
  const auto held = lock();
  model_error_ = error;
}

const Tiles* SharedTables::tiles() {
  const auto held = lock();
  if (!tiles_) tiles_ = Tiles::suit(problem_) ? std::make_unique<Tiles>(problem_) : nullptr;
  return tiles_->get();
}

}  // namespace bregman
