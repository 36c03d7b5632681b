#pragma once

#include "bregman/loss/loss.hpp"

namespace bregman {

// What the losses of classes share. A row's dual variables are masses, up to its weight, that it
// gives to the other classes, and less of any mass is still in the conjugate's domain.
class ClassLoss : public Loss {
 public:
  Eigen::RowVectorXd first_intercept() const final;
  double typical_curvature() const final { return sample_.total / 4; }  // the sigmoid's greatest
  double make_dual_feasible(Matrix& dual) const final;

 protected:
  // The link turns a difference of two scores into a mass.
  ClassLoss(const Sample& sample, const Link& link) : Loss(sample), link_(link) {}

  // The masses that the rows of one class give to class c. With several scores, the label's own
  // column is scratch space for clip_masses, and holds each row's total for `conjugates`.
  Eigen::Map<Eigen::ArrayXd> masses(Matrix& dual, Index label, Index c) const {
    return {&dual(sample_.class_start[label], width() == 1 ? 0 : c), sample_.class_size(label)};
  }
  Eigen::Map<const Eigen::ArrayXd> weights(Index label) const {
    return {&sample_.weight[sample_.class_start[label]], sample_.class_size(label)};
  }

  // Turns one class's dual variables into masses within the domain.
  virtual void clip_masses(Index label, Matrix& dual) const = 0;
  // The weighted sum of their conjugates.
  virtual double conjugates(Index label, Matrix& dual) const = 0;
  // The size of the constants in those conjugates, for each unit of mass.
  virtual double link_magnitude() const { return link_.magnitude(); }

  // The sum of weight * function(mass / weight) over the rows of one class.
  template <class Function>
  double sum_over_shares(Index label, const double* mass, Function function) const {
    const Index first = sample_.class_start[label], rows = sample_.class_size(label);
    const double *weight = &sample_.weight[first], *inverse = &sample_.inverse_weight[first];
    Pack total = 0.0;
    for (Index i = 0; i < rows; i += Pack::kSize) {
      const Pack share = min(Pack::load(mass + i) * Pack::load(inverse + i), 1.0);
      total = fused(Pack::load(weight + i), function(share), total);
    }
    return total.sum();
  }
  double link_conjugates(const Link& link, Index label, const double* mass) const;

  // The best mass, out of `total`, for one side of a pair of classes. Their `difference` of scores
  // falls by `stiffness` times the rise from the present `mass`.
  static double best_mass(const Link& link, double stiffness, double mass, double total,
                          double difference);

  // Calls visit(label, first row) for every pack of rows.
  template <class Visit>
  void for_each_pack(Visit&& visit) const {
    for (Index label = 0; label < sample_.classes(); ++label) {
      const Index end = sample_.class_start[label + 1];
      for (Index i = sample_.class_start[label]; i < end; i += Pack::kSize) visit(label, i);
    }
  }

  Link link_;

 private:
  double settle_masses(Index label, const Matrix& kept, Matrix& dual) const;
};

}  // namespace bregman
