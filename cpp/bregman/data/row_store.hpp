#pragma once

#include "bregman/base/buffer.hpp"
#include "bregman/data/design.hpp"

namespace bregman {

// A copy of some columns of a design, by row and without the intercept's, for solvers that visit
// one row at a time. It only steers, so single precision will do, and halves the memory to read.
// Position j here is the design's columns[j] plus offsets()[j].
class RowStore {
 public:
  RowStore(const Design& design, IndexSpan columns, const Watch& watch);

  const Vector& offsets() const { return offsets_; }
  double squared_norm(Index row) const;

  double dot(Index row, const double* weights) const;
  void add(Index row, double factor, double* weights) const;  // weights += factor * row
  void prefetch(Index row) const;

  // Calls visit(position, value) for each entry of a row.
  template <class Visit>
  void for_each_entry(Index row, Visit&& visit) const {
    for (Index e = start_[row]; e < start_[row + 1]; ++e) {
      visit(is_dense_ ? e - start_[row] + 1 : position_[e], double(value_[e]));
    }
  }

 private:
  void read_dense(const Design& design, IndexSpan columns, const Watch& watch);
  void read_sparse(const Design::Compressed& stored, IndexSpan columns, const Watch& watch);

  bool is_dense_;
  Indices start_;
  Buffer<float> value_;
  Buffer<std::int32_t> position_;
  Vector offsets_;
};

}  // namespace bregman
