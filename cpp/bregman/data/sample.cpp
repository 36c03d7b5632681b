#include "bregman/data/sample.hpp"

#include "bregman/numerics/pack.hpp"

namespace bregman {

void Sample::assign(IndexSpan input_rows, const Weights& weights, const Labels* labels,
                    Values targets) {
  const Index known = labels ? length(labels->class_weight) : 1;
  const auto code_of = [&](Index row) { return labels ? labels->codes[row] : 0; };
  Indices next(known, 0);
  Vector factor = Vector::Zero(known);
  for (const Index row : input_rows) {
    const Index code = code_of(row);
    require(code >= 0 && code < known, "Input y contains NaN or a missing label.");
    next[code] += weights[row] > 0;
    factor[code] += weights[row];
  }
  const double given = factor.sum();
  require(given > 0, kNoWeight);
  const double share = given / (factor.array() > 0).count();

  codes.clear();
  class_start.assign(1, 0);
  for (Index code = 0; code < known; ++code) {
    if (next[code] == 0 && !(labels && labels->keep_absent)) continue;
    factor[code] = !labels            ? 1
                   : labels->balanced ? share / std::max(factor[code], kTiny)
                                      : labels->class_weight[code];
    if (factor[code] == 0) continue;
    codes.push_back(code);
    class_start.push_back(class_start.back() + padded(next[code]));
    next[code] = class_start[classes() - 1];
  }
  require(!labels || classes() > 1,
          "The rows with positive weight hold only one class; at least 2 classes are needed.");

  rows.assign(class_start.back(), kPadding);
  weight.setZero(size());
  for (const Index row : input_rows) {
    const Index code = code_of(row);
    if (weights[row] == 0 || factor[code] == 0) continue;
    rows[next[code]] = row;
    weight[next[code]++] = weights[row] * factor[code];
  }
  inverse_weight = (weight.array() > 1e-200).select(weight.cwiseInverse(), 0.0);
  class_factor = factor(codes);
  class_total.resize(classes());
  for (Index c = 0; c < classes(); ++c) {
    class_total[c] = weight.segment(class_start[c], class_size(c)).sum();
  }
  total = class_total.sum();
  require(total > 1e-100 && total < 1e100, "sample_weight must sum to between 1e-100 and 1e100.");

  target.resize(targets.empty() ? 0 : size());
  for (Index i = 0; i < target.size(); ++i) target[i] = targets[rows[rows[i] == kPadding ? 0 : i]];
}

// The second pass removes the first's rounding error, so that a constant is its own mean.
double Sample::target_mean() const {
  const double rough = weight.dot(target) / total;
  return rough + (weight.array() * (target.array() - rough)).sum() / total;
}

}  // namespace bregman
