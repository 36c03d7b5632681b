// The map from a row of class scores to calibrated log-weights, shared by fitting and prediction.
#pragma once

#include "bregman/numerics/kernels.hpp"

namespace bregman {

// The caller's scores, a row after another.
struct ClassScores {
  Values values;
  Index classes;

  Index rows() const { return length(values) / classes; }
  const double* row(Index i) const { return values.data() + i * classes; }
};

// Rows are worked on a tile at a time, with a column for each class, so that loops are vectorised
// however few the classes, and stay in the cache however many.
using ClassTile = Eigen::Ref<Matrix>;
inline constexpr Index kTileRows = 128;

// A class's gap is how far its logit, or log-probability, lies behind the row's greatest. Its level
// is -slope * bend * asinh(gap / bend), less the row's mean: temperature scaling for small gaps,
// and a logarithm for those that no model can vouch for.
struct GapScale {
  bool is_probability;
  // The least probability, or the greatest gap between logits, that is told apart from any beyond.
  double limit;
  double bend, slope;

  // Rows of `gaps` past the end of `rows` repeat the last.
  void read_gaps(const ClassScores& scores, IndexSpan rows, ClassTile gaps) const;
  void compress(ClassTile gaps) const;  // without the slope
  // Given compressed gaps in the first half of the columns, writes each class's level there, and in
  // the second half its root: the square root of its probability under the levels.
  void expand(ClassTile features) const;
};

// A class's log-weight is its level, plus an intercept, plus weights on the levels and the roots of
// a few classes, its sources. The first of them is itself.
struct ClassMap {
  GapScale scale;
  Indices sources;  // class after class
  Matrix weights;   // a column for each class: the intercept, then on the levels, then on the roots

  // Writes a row of log-weights for each row of scores.
  void apply(const ClassScores& scores, double* out, const Watch& watch) const;
};

// Which columns of a tile's features each class reads, in the order of its weights. A tile has the
// levels, then the roots, then a column of ones.
class SourceColumns {
 public:
  SourceColumns(IndexSpan sources, Index classes);

  Index count() const { return count_; }  // for each class
  ColumnBlock of(Index label, const ClassTile& features) const {
    return {features.data(), features.outerStride(), count_, &columns_[label * count_]};
  }
  void log_weights(const ClassTile& features, const Matrix& weights, ClassTile out) const;

 private:
  Index count_;
  Indices columns_;
};

// Replaces each row by its softmax, and writes the logarithm of the sum of its exponentials.
void normalize_rows(ClassTile log_weights, double* log_totals);

}  // namespace bregman
