#pragma once

#include "bregman/numerics/cholesky.hpp"

namespace bregman {

// Minimises gradient . step + step' H step / 2 so that signs * (start + step) >= 0, by an active
// set method that holds and releases many coordinates at once. It begins with the zeros of `start`
// held, so from the answer to a nearby problem it needs one factorisation, or none for the same H.
class SignedQuadratic {
 public:
  // The caller fills the lower triangle of this positive definite matrix.
  Matrix& matrix() {
    is_factored_ = false;
    return lower_;
  }

  // `signs` are -1, 0 or 1, and `start` keeps them. Returns the least value.
  double minimise(const Vector& signs, const Vector& start, const Vector& gradient, Vector& step,
                  const Watch& watch);

  // After minimising: the coordinates that are not held at zero, and the factor of H on them.
  const Indices& free() const { return free_; }
  const Cholesky& cholesky() const { return cholesky_; }
  // Applies the inverse of H on the free coordinates, and zeroes the others.
  void solve_free(Eigen::Ref<Vector> x);

 private:
  void factor(const Watch& watch);
  bool move(const Vector& signs, const Vector& start, const Vector& gradient, Vector& step);
  bool release(const Vector& signs, const Vector& gradient);

  Matrix lower_;
  Cholesky cholesky_;
  bool is_factored_ = false;
  Indices free_, wanted_;
  Eigen::Array<bool, Eigen::Dynamic, 1> held_;
  Vector slope_;  // the gradient after the step
  Vector direction_, trial_, trial_slope_, packed_;
};

}  // namespace bregman
