#pragma once

#include "bregman/subset/bounds/enumeration.hpp"
#include "bregman/subset/bounds/least_squares/triples.hpp"
#include "bregman/subset/bounds/quadratic_model.hpp"

namespace bregman {

// Searches below a least-squares node on its Gram matrix alone, after Furnival and Wilson's leaps
// and bounds. A region's bound is the fit on all of its columns. The search branches on the column
// that costs most to drop, and stops once more columns are indispensable than there are places.
//
// Fixing a column is an elimination in the Gram matrix, and dropping one is an elimination in its
// inverse. Neither matrix is updated: each step computes only the one column that it pivots on.
// It takes nodes of single, plain columns, and hands back what is left after a few milliseconds.
class Leaps final : public BoundSource {
 public:
  explicit Leaps(Enumeration& enumeration) : enumeration_(enumeration) {}

  bool process(const Proof& proof, Node& node, Outcome& outcome) override;

 private:
  // A quadratic after some eliminations. Values are twice the objective's, and vectors are padded.
  struct State {
    Vector linear, diagonal;
    double value;
  };

  bool condition_on_fixed(const QuadraticModel& model);
  bool invert();
  double eliminate(const Matrix& matrix, Matrix& pivots, Index depth, Index at, const State& from,
                   State& to);
  void price_drops(Index drops, Vector& costs) const;
  const State& fixed_state();
  double cutoff() const;
  void settle(IndexSpan last);
  void try_singles(Index free);
  void condition_listed();
  void try_small_sets(Index places);
  void check_sometimes();
  void hand_back(double bound);
  void visit(Index places, Index drops, Index free, Vector& costs);

  Enumeration& enumeration_;
  const Proof* proof_ = nullptr;
  const Node* node_ = nullptr;
  Outcome* outcome_ = nullptr;

  Index size_ = 0;
  double offset_ = 0;  // the fixed groups' charge
  Matrix gram_, inverse_, gram_pivots_, inverse_pivots_, scratch_;
  std::vector<State> after_fixing_, after_dropping_;
  std::vector<Vector> costs_;  // for each number of places
  Indices fixed_, dropped_, listed_, coordinates_;
  Index eliminated_ = 0;  // of the fixed columns; the others wait until they are needed
  Vector is_free_;
  std::vector<double> packed_;
  double work_ = 0, budget_ = 0, next_check_ = 0;
  std::vector<Node> unfinished_;
  Cholesky cholesky_;
  TripleScan scan_;
};

}  // namespace bregman
