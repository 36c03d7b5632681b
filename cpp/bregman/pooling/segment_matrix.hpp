#pragma once

#include "bregman/base/interrupt.hpp"
#include "bregman/data/sample.hpp"

namespace bregman {

// One segment's rows, on the columns in which it has entries. Unlike a Design it neither centres
// nor scales, since every segment must mean the same by a weight. The input's first `common`
// columns make a dense block, and the others, which are rare, a list of entries.
class SegmentMatrix {
 public:
  void assign(const Features& features, Index common, const Sample& sample);

  // The input's columns, rising. Those of the block come first.
  const Indices& columns() const { return columns_; }
  const Matrix& block() const { return block_; }

  void multiply(const Matrix& w, Matrix& out, const Watch& watch);
  void correlate(const Matrix& r, Matrix& out, const Watch& watch);
  // out(j, c) = sum over rows of d_c * x_j^2, for the rare columns, and zero for the others.
  void rare_squares(const Matrix& d, Matrix& out) const;

 private:
  struct Entry {
    Index row, column;
    double value;
  };

  template <class Scalar>
  void gather(const DenseInput<Scalar>& input, Index width, Index common, const Sample& sample);
  void gather(const SparseInput& input, Index width, Index common, const Sample& sample);

  Indices columns_;
  Indices place_;  // of each input column among columns_, or -1
  Matrix block_, scratch_;
  std::vector<Entry> rare_;
};

}  // namespace bregman
