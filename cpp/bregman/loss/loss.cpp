#include "bregman/loss/loss.hpp"

#include "bregman/loss/circulation.hpp"

namespace bregman {

std::unique_ptr<Loss> Loss::make(const Sample& sample, const std::optional<Link>& link) {
  if (sample.classes() == 2) return make_matching_loss(sample, link ? *link : Link::sigmoid());
  return link ? make_one_vs_each_loss(sample, *link) : make_softmax_loss(sample);
}

// In every loss, a row's dual variables are masses in [0, 1] that it gives to the other classes,
// and less of any mass is still in the domain. Summed by class they are flows, and the columns sum
// to zero exactly when each class gives what it gets. So it is enough to turn some flows down.
double Loss::make_dual_feasible(Matrix& dual) const {
  const Index classes = sample_.classes();
  Matrix flow = Matrix::Zero(classes, classes);
  for (Index label = 0; label < classes; ++label) clip_masses(label, dual, flow);
  const Matrix kept = shares_that_balance(flow);
  double value = 0;
  for (Index label = 0; label < classes; ++label) value -= settle_masses(label, kept, dual);
  const double constants = std::max(pair_link(0).magnitude(), pair_link(1).magnitude());
  return value - 1e-11 * std::abs(value) - 1e-13 * constants * flow.sum();
}

// Leaves the masses of one class's rows in `dual`, and their sums in `flow`. With several scores,
// the label's own column is scratch space until settle_masses rebuilds it.
void Loss::clip_masses(Index label, Matrix& dual, Matrix& flow) const {
  const Index begin = sample_.class_start[label], rows = sample_.class_start[label + 1] - begin;
  const auto column = [&](Index c) { return dual.col(c).segment(begin, rows).array(); };
  const auto weight = sample_.weight.segment(begin, rows).array();
  if (width() == 1) {
    column(0) = (column(0) * (label == 1 ? -1 : 1)).max(0.0).min(weight);
    flow(label, 1 - label) = column(0).sum();
    return;
  }
  if (is_softmax()) {
    column(label) = 1e-300;
    for (Index c = 0; c < width(); ++c) {
      if (c != label) column(label) += column(c).max(0.0);
    }
    column(label) = (weight / column(label)).min(1.0);
  } else {
    column(label) = 1;
  }
  for (Index c = 0; c < width(); ++c) {
    if (c == label) continue;
    column(c) = (column(c).max(0.0) * column(label)).min(weight);
    flow(label, c) = column(c).sum();
  }
}

// Turns one class's masses down, writes its rows' dual variables, and returns their conjugates.
double Loss::settle_masses(Index label, const Matrix& kept, Matrix& dual) const {
  const Index begin = sample_.class_start[label], end = sample_.class_start[label + 1];
  const auto sum_over_rows = [=, weight = sample_.weight.data(),
                              inverse = sample_.inverse_weight.data()](const double* mass,
                                                                       auto conjugate) {
    Pack total = 0.0;
    for (Index i = begin; i < end; i += Pack::kSize) {
      const Pack share = min(Pack::load(mass + i) * Pack::load(inverse + i), 1.0);
      total = fused(Pack::load(weight + i), conjugate(share), total);
    }
    return total.sum();
  };
  const auto column = [&](Index c) {
    return dual.col(width() == 1 ? 0 : c).segment(begin, end - begin);
  };

  double total = 0;
  if (width() > 1) column(label).setZero();
  for (Index c = 0; c < sample_.classes(); ++c) {
    if (c == label) continue;
    if (kept(label, c) < 1) column(c) *= kept(label, c);
    const double* mass = column(c).data() - begin;
    if (is_softmax()) {
      total += sum_over_rows(mass, [](Pack share) { return share * log(share); });
    } else {
      pair_link(label).specialise([&](const auto& link) {
        total += sum_over_rows(mass, [&](Pack share) { return link.conjugate(share); });
      });
    }
    if (width() > 1) column(label) += column(c);
  }
  if (is_softmax()) {
    total += sum_over_rows(&dual(0, label), [](Pack share) { return complement_entropy(share); });
  }
  if (width() > 1 || label == 1) column(label) *= -1;
  return total;
}

}  // namespace bregman
