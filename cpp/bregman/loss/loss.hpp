#pragma once

#include <memory>
#include <optional>

#include "bregman/data/sample.hpp"
#include "bregman/loss/link.hpp"

namespace bregman {

// A loss and its derivatives at some scores. All include the sample weights.
struct LossState {
  double value = 0;
  Matrix gradient;  // rows by scores: the weights times the paper's dual variables
  Matrix slope;     // whatever the loss needs to give its second derivatives
};

// A weighted sum of convex losses over a sample's rows. It sees scores, never features. Two classes
// have one score, and more have one each; then adding a constant to a row's scores changes nothing.
class Loss {
 public:
  // Without a link this is the multinomial logit loss. With one it is the matching loss for two
  // classes, and the one-vs-each loss for more. The sample must outlive the loss.
  static std::unique_ptr<Loss> make(const Sample& sample, const std::optional<Link>& link);
  virtual ~Loss() = default;

  Index width() const { return sample_.classes() == 2 ? 1 : sample_.classes(); }
  // The scores that matter once the last of several is held fixed.
  Index free_width() const { return sample_.classes() - 1; }

  virtual void evaluate(const Matrix& scores, LossState& state) const = 0;

  // Second derivatives in the free scores: a column for each pair c >= e, at pair_index(c, e).
  virtual void curvature(const LossState& state, Matrix& pairs) const = 0;
  static Index pair_index(Index c, Index e) { return c * (c + 1) / 2 + e; }

  // The second derivative in each score alone.
  virtual void own_curvature(const LossState& state, Matrix& diagonal) const = 0;

  // Replaces a change of scores by the gradient that a linear extrapolation predicts there.
  virtual void extrapolate(const LossState& state, Matrix& change) const = 0;

  // Moves weighted dual variables into the conjugate's domain, makes each column sum to zero, as
  // the free intercept requires, and returns minus the weighted sum of conjugates, rounded down.
  double make_dual_feasible(Matrix& dual) const;

  // The link that turns a score difference into one dual variable of a row of class `label`.
  virtual const Link& pair_link(Index label) const = 0;
  // Whether a row's dual variables share one unit of probability.
  virtual bool is_softmax() const = 0;

 protected:
  explicit Loss(const Sample& sample) : sample_(sample) {}

  // Calls visit(label, first row) for every pack of rows.
  template <class Visit>
  void for_each_pack(Visit&& visit) const {
    for (Index label = 0; label < sample_.classes(); ++label) {
      const Index end = sample_.class_start[label + 1];
      for (Index i = sample_.class_start[label]; i < end; i += Pack::kSize) visit(label, i);
    }
  }

  const Sample& sample_;

 private:
  void clip_masses(Index label, Matrix& dual, Matrix& flow) const;
  double settle_masses(Index label, const Matrix& kept, Matrix& dual) const;
};

std::unique_ptr<Loss> make_softmax_loss(const Sample& sample);
std::unique_ptr<Loss> make_matching_loss(const Sample& sample, const Link& link);
std::unique_ptr<Loss> make_one_vs_each_loss(const Sample& sample, const Link& link);

}  // namespace bregman
