#pragma once

#include "bindings/batch.hpp"
#include "bregman/linear/problem.hpp"

namespace bregman::bindings {

// Loads a segment's rows, and records their columns' centres and the size of each class. A numeric
// target is one class, whose totals are of the weights and of the weighted target.
inline void load_segment(Dataset& data, const Task& task, IndexSpan rows, Watch watch,
                         Record& record) {
  data.assign(task, rows, watch);
  const Sample& sample = data.sample();
  if (task.has_labels()) record.add("classes", sample.codes);
  for (Index c = 0; c < sample.classes(); ++c) {
    const auto weights = sample.weight.segment(sample.class_start[c], sample.class_size(c));
    record.add("class_rows", double((weights.array() > 0).count()));
  }
  record.add("class_totals", sample.class_total);
  if (!task.has_labels()) record.add("class_totals", sample.weight.dot(sample.target));
  record.add_center(data.design());
}

}  // namespace bregman::bindings
