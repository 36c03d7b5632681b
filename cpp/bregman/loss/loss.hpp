#pragma once

#include <memory>
#include <optional>

#include "bregman/data/sample.hpp"
#include "bregman/loss/link.hpp"

namespace bregman {

// A loss and its derivatives at some scores. All include the sample weights.
struct LossState {
  double value = 0;
  Matrix gradient;  // rows by scores: the weights times the dual variables
  Matrix slope;     // whatever the loss needs to give its second derivatives
};

struct LossChoice {
  enum Family { kClasses, kSquared, kPoisson };
  Family family = kClasses;
  // Without a link, classes have the multinomial logit loss. With one, two have its matching loss,
  // and more have the one-vs-each loss.
  std::optional<Link> link = {};
};

// A weighted sum of convex, non-negative losses over a sample's rows. It sees scores, never
// features. A number or two classes have one score. More classes have one each, and then adding a
// constant to a row's scores changes nothing.
class Loss {
 public:
  // The sample must outlive the loss.
  static std::unique_ptr<Loss> make(const Sample& sample, const LossChoice& choice);
  virtual ~Loss() = default;

  Index width() const { return sample_.classes() > 2 ? sample_.classes() : 1; }
  // The scores that matter once the last of several is held fixed.
  Index free_width() const { return std::max<Index>(1, width() - 1); }

  // Whether the curvature is the sample weights at any scores, so that a quadratic model is exact.
  virtual bool is_quadratic() const { return false; }
  // Scores are measured from here, so that a large offset in the target costs no digits.
  virtual double origin() const { return 0; }
  // How many observations each row stands for, and none for padding. A weight above 1 counts
  // repeats, unless it is an exposure. One below 1 is the precision of a single observation.
  virtual Vector repeats() const;
  // The best scores that are the same in every row, or a guess at them.
  virtual Eigen::RowVectorXd first_intercept() const = 0;
  // Roughly the second derivative along a column of unit variance, for choosing steps and methods.
  virtual double typical_curvature() const = 0;

  virtual void evaluate(const Matrix& scores, LossState& state) const = 0;

  // Every row's second derivative in the free scores c >= e. Tables list the pairs by pair_index.
  virtual void curvature(const LossState& state, Index c, Index e, Eigen::Ref<Vector> out) const;
  static Index pair_index(Index c, Index e) { return c * (c + 1) / 2 + e; }
  Index pairs() const { return pair_index(free_width(), 0); }

  // The second derivative in each score alone.
  virtual void own_curvature(const LossState& state, Matrix& diagonal) const;
  // The same for a score that moves while the others make room, as a class's does in a fit.
  void stiffness(const LossState& state, Matrix& diagonal) const;

  // Replaces a change of scores by the gradient that a linear extrapolation predicts there.
  virtual void extrapolate(const LossState& state, Matrix& change) const;

  // Moves weighted dual variables into the conjugate's domain, makes each column sum to zero, as
  // the free intercept requires, and returns minus the weighted sum of conjugates, rounded down.
  virtual double make_dual_feasible(Matrix& dual) const = 0;

  // Improves one row's weighted dual variables, given that each of its scores falls by `stiffness`
  // times the rise in its own variable. It may overwrite the scores.
  virtual void ascend(Index row, double stiffness, double* scores, double* dual) const = 0;

 protected:
  // The second derivatives above default to those of one score, held in the state's slope.
  explicit Loss(const Sample& sample) : sample_(sample) {}

  const Sample& sample_;
};

std::unique_ptr<Loss> make_softmax_loss(const Sample& sample);
std::unique_ptr<Loss> make_matching_loss(const Sample& sample, const Link& link);
std::unique_ptr<Loss> make_one_vs_each_loss(const Sample& sample, const Link& link);
std::unique_ptr<Loss> make_squared_loss(const Sample& sample);
std::unique_ptr<Loss> make_poisson_loss(const Sample& sample);

}  // namespace bregman
