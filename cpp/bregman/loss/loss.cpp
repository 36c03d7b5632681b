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
  const bool binary = classes == 2, shared = is_softmax();
  const auto mass_at = [&](Index other, Index i) { return &dual(i, binary ? 0 : other); };

  Matrix flow = Matrix::Zero(classes, classes);
  for (Index label = 0; label < classes; ++label) {
    const Index begin = sample_.class_start[label], end = sample_.class_start[label + 1];
    const Pack sign = binary && label == 1 ? -1.0 : 1.0;
    for (Index i = begin; shared && i < end; i += Pack::kSize) {
      Pack given = 1e-300;
      for (Index other = 0; other < classes; ++other) {
        if (other != label) given += max(Pack::load(&dual(i, other)), 0.0);
      }
      // The label's own column is rebuilt below. Until then it holds the row's scale.
      min(Pack::load(&sample_.weight[i]) / given, 1.0).store(&dual(i, label));
    }
    for (Index other = 0; other < classes; ++other) {
      if (other == label) continue;
      Pack total = 0.0;
      for (Index i = begin; i < end; i += Pack::kSize) {
        Pack mass = max(sign * Pack::load(mass_at(other, i)), 0.0);
        mass = shared ? mass * Pack::load(&dual(i, label))
                      : min(mass, Pack::load(&sample_.weight[i]));
        mass.store(mass_at(other, i));
        total += mass;
      }
      flow(label, other) = total.sum();
    }
  }
  const Matrix kept = shares_that_balance(flow);

  Pack conjugates = 0.0;
  for_each_pack([&](Index label, Index i) {
    const Link& link = pair_link(label);
    const Pack per_weight = Pack::load(&sample_.inverse_weight[i]);
    Pack given = 0.0, row = 0.0;
    for (Index other = 0; other < classes; ++other) {
      if (other == label) continue;
      const Pack mass = Pack::load(mass_at(other, i)) * kept(label, other);
      const Pack share = min(mass * per_weight, 1.0);
      row += shared ? share * log(share) : link.conjugate(share);
      mass.store(mass_at(other, i));
      given += mass;
    }
    if (shared) row += complement_entropy(min(given * per_weight, 1.0));
    if (!binary || label == 1) (-given).store(mass_at(label, i));
    conjugates = fused(Pack::load(&sample_.weight[i]), row, conjugates);
  });
  const double value = -conjugates.sum();
  const double constants = std::max(pair_link(0).magnitude(), pair_link(1).magnitude());
  return value - 1e-11 * std::abs(value) - 1e-13 * constants * flow.sum();
}

}  // namespace bregman
