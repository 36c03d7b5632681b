#include "bregman/data/sample.hpp"

#include "bregman/numerics/pack.hpp"

namespace bregman {

namespace {

// Lists the rows of positive weight in their own order, as a single class.
void list_rows(IndexSpan input_rows, const Weights& weights, Sample& sample) {
  sample.rows.resize(padded(length(input_rows)));
  sample.weight.resize(sample.size());
  Index count = 0;
  for (const Index row : input_rows) {
    const double weight = weights[row];
    sample.rows[count] = row;
    sample.weight[count] = weight;
    count += weight > 0;
  }
  require(count > 0, kNoWeight);
  sample.rows.resize(count);
  sample.rows.resize(padded(count), Sample::kPadding);
  sample.weight.conservativeResize(sample.size());
  sample.weight.tail(sample.size() - count).setZero();
  sample.codes = {0};
  sample.class_start = {0, sample.size()};
  sample.class_factor.setOnes(1);
}

void sort_by_class(IndexSpan input_rows, const Weights& weights, const Labels& labels,
                   Sample& sample) {
  const Index known = length(labels.class_weight);
  Indices next(known, 0);  // each class's count, and then its next place
  Vector factor = Vector::Zero(known);
  for (const Index row : input_rows) {
    const Index code = labels.codes[row];
    require(code >= 0 && code < known, "Input y contains NaN or a missing label.");
    next[code] += weights[row] > 0;
    factor[code] += weights[row];
  }
  require(factor.sum() > 0, kNoWeight);
  const double share = factor.sum() / (factor.array() > 0).count();

  sample.codes.clear();
  sample.class_start.assign(1, 0);
  for (Index code = 0; code < known; ++code) {
    if (next[code] == 0 && !labels.keep_absent) continue;
    factor[code] =
        labels.balanced ? share / std::max(factor[code], kTiny) : labels.class_weight[code];
    if (factor[code] == 0) continue;
    sample.codes.push_back(code);
    sample.class_start.push_back(sample.class_start.back() + padded(next[code]));
    next[code] = sample.class_start[sample.classes() - 1];
  }
  require(sample.classes() > 1,
          "The rows with positive weight hold only one class; at least 2 classes are needed.");
  sample.class_factor = factor(sample.codes);

  sample.rows.assign(sample.class_start.back(), Sample::kPadding);
  sample.weight.setZero(sample.size());
  for (const Index row : input_rows) {
    const Index code = labels.codes[row];
    if (weights[row] == 0 || factor[code] == 0) continue;
    const Index place = next[code]++;
    sample.rows[place] = row;
    sample.weight[place] = weights[row] * factor[code];
  }
}

}  // namespace

void Sample::assign(IndexSpan input_rows, const Weights& weights, const Labels* labels,
                    Values targets) {
  constexpr double kLeastWeight = 1e-200;  // whose inverse can still be multiplied
  labels ? sort_by_class(input_rows, weights, *labels, *this)
         : list_rows(input_rows, weights, *this);
  inverse_weight.resize(size());
  map_packs(Values(weight.data(), size()), inverse_weight.data(),
            [](Pack w) { return if_less(kLeastWeight, w, Pack(1.0) / w, 0.0); });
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
