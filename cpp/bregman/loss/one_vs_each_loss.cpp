#include "bregman/loss/class_loss.hpp"
#include "bregman/loss/pair_sums.hpp"

namespace bregman {
namespace {

// The sum over classes s other than y of U(z_s - z_y). The state's slope holds the Hessian's
// diagonal; its only other entries couple each s with y, and are minus the entry for s.
class OneVsEachLoss final : public ClassLoss, public PairSums {
 public:
  OneVsEachLoss(const Sample& sample, const Link& link) : ClassLoss(sample, link) {}

  void evaluate(const Matrix& scores, LossState& state) const override {
    state.gradient.resize(scores.rows(), width());
    state.slope.resize(scores.rows(), width());
    Pack total = 0.0;
    for_each_pack([&](Index label, Index i) {
      const Pack weight = Pack::load(&sample_.weight[i]), own = Pack::load(&scores(i, label));
      Pack values = 0.0, slopes = 0.0;
      for (Index s = 0; s < width(); ++s) {
        if (s == label) continue;
        const Link::Terms terms = link_.at(Pack::load(&scores(i, s)) - own);
        total = fused(weight, terms.potential, total);
        (weight * terms.value).store(&state.gradient(i, s));
        (weight * terms.slope).store(&state.slope(i, s));
        values += terms.value;
        slopes += terms.slope;
      }
      (-weight * values).store(&state.gradient(i, label));
      (weight * slopes).store(&state.slope(i, label));
    });
    state.value = total.sum();
  }

  void curvature(const LossState& state, Index c, Index e, Eigen::Ref<Vector> out) const override {
    if (c == e) {
      out = state.slope.col(c);
      return;
    }
    out.setZero();
    for (const auto& [label, s] : {std::pair(c, e), std::pair(e, c)}) {
      const Index first = sample_.class_start[label], rows = sample_.class_size(label);
      out.segment(first, rows) = -state.slope.col(s).segment(first, rows);
    }
  }

  void summed_curvature(const LossState& state, const Vector& factor, Vector& sums,
                        const Watch&) const override {
    const auto over_class = [&](Index label, Index s) {
      const Index first = sample_.class_start[label], rows = sample_.class_size(label);
      return state.slope.col(s).segment(first, rows).dot(factor.segment(first, rows));
    };
    sums.resize(pairs());
    for (Index c = 0; c < free_width(); ++c) {
      for (Index e = 0; e < c; ++e) sums[pair_index(c, e)] = -over_class(c, e) - over_class(e, c);
      sums[pair_index(c, c)] = state.slope.col(c).dot(factor);
    }
  }

  void extrapolate(const LossState& state, Matrix& change) const override {
    for_each_pack([&](Index label, Index i) {
      const Pack own = Pack::load(&change(i, label));
      Pack given = 0.0;
      for (Index s = 0; s < width(); ++s) {
        if (s == label) continue;
        const Pack mass = fused(Pack::load(&state.slope(i, s)), Pack::load(&change(i, s)) - own,
                                Pack::load(&state.gradient(i, s)));
        mass.store(&change(i, s));
        given += mass;
      }
      (-given).store(&change(i, label));
    });
  }

  // Each class in turn trades mass with the label.
  void ascend(Index row, double stiffness, double* scores, double* dual) const override {
    const Index label = sample_.label_of(row);
    for (Index s = 0; s < width(); ++s) {
      if (s == label) continue;
      const double difference = scores[s] - scores[label];
      const double moved =
          best_mass(link_, 2 * stiffness, dual[s], sample_.weight[row], difference) - dual[s];
      dual[s] += moved;
      dual[label] -= moved;
      scores[label] += stiffness * moved;
    }
  }

 private:
  void clip_masses(Index label, Matrix& dual) const override {
    for (Index s = 0; s < width(); ++s) {
      masses(dual, label, s) = masses(dual, label, s).max(0.0).min(weights(label));
    }
  }

  double conjugates(Index label, Matrix& dual) const override {
    double total = 0;
    for (Index s = 0; s < width(); ++s) {
      if (s != label) total += link_conjugates(link_, label, masses(dual, label, s).data());
    }
    return total;
  }
};

}  // namespace

std::unique_ptr<Loss> make_one_vs_each_loss(const Sample& sample, const Link& link) {
  return std::make_unique<OneVsEachLoss>(sample, link);
}

}  // namespace bregman
