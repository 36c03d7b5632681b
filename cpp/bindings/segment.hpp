#pragma once

#include "bindings/batch.hpp"
#include "bregman/linear/problem.hpp"

namespace bregman::bindings {

// Loads a segment's rows, and records their columns' centres and their classes, if any.
inline void load_segment(Dataset& data, const Task& task, IndexSpan rows, Watch watch,
                         Record& record) {
  data.assign(task, rows, watch);
  const Sample& sample = data.sample();
  if (task.has_labels()) record.add("classes", sample.codes);
  record.add("center", data.design().center());
}

}  // namespace bregman::bindings
