#pragma once

#include "bregman/base/buffer.hpp"
#include "bregman/calibration/class_map.hpp"
#include "bregman/calibration/score_kind.hpp"
#include "bregman/data/input.hpp"
#include "bregman/numerics/pack.hpp"

namespace bregman {

// Labelled rows, with room for their features in tiles. The last tile is padded with weightless
// rows.
class ClassSample {
 public:
  struct Part {
    IndexSpan rows, labels;  // without the padding
    Eigen::Map<const Vector> weight;
    Eigen::Map<Matrix> features;
  };

  // Keeps every `stride`th of the rows that have weight.
  void assign(IndexSpan labels, const Weights& weights, IndexSpan rows, Index stride, Index width) {
    rows_.clear();
    labels_.clear();
    weight_.clear();
    Index seen = 0;
    for (const Index row : rows) {
      if (weights[row] == 0 || seen++ % stride != 0) continue;
      rows_.push_back(row);
      labels_.push_back(labels[row]);
      weight_.push_back(weights[row]);
    }
    require(seen > 0, kNoWeight);
    require_usable_total(total());
    weight_.resize(padded(size()));
    width_ = width;
    features_.reserve(length(weight_) * width);
  }

  Index size() const { return length(rows_); }
  double total() const { return Vector::Map(weight_.data(), size()).sum(); }

  template <class Visit>
  void for_each_part(const Watch& watch, Visit&& visit) const {
    for (Index first = 0; first < size(); first += kTileRows) {
      watch.check();
      const Index count = std::min(kTileRows, size() - first), height = padded(count);
      visit(Part{IndexSpan(rows_).subspan(first, count),
                 IndexSpan(labels_).subspan(first, count),
                 {&weight_[first], height},
                 {&features_[first * width_], height, width_}});
    }
  }

 private:
  Indices rows_, labels_;
  std::vector<double> weight_;
  Buffer<double> features_;
  Index width_ = 0;
};

}  // namespace bregman
