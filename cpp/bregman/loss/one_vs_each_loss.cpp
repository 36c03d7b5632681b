#include "bregman/loss/loss.hpp"

namespace bregman {
namespace {

// The sum over classes s other than y of U(z_s - z_y). The state's slope holds the Hessian's
// diagonal; its only other entries couple each s with y, and are minus the entry for s.
class OneVsEachLoss final : public Loss {
 public:
  OneVsEachLoss(const Sample& sample, const Link& link) : Loss(sample), link_(link) {}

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
        values += terms.value, slopes += terms.slope;
      }
      (-weight * values).store(&state.gradient(i, label));
      (weight * slopes).store(&state.slope(i, label));
    });
    state.value = total.sum();
  }

  void curvature(const LossState& state, Matrix& pairs) const override {
    pairs.setZero(sample_.size(), pair_index(free_width(), 0));
    for (Index c = 0; c < free_width(); ++c) {
      pairs.col(pair_index(c, c)) = state.slope.col(c);
      const Index begin = sample_.class_start[c], rows = sample_.class_start[c + 1] - begin;
      for (Index s = 0; s < free_width(); ++s) {
        if (s == c) continue;
        pairs.col(pair_index(std::max(c, s), std::min(c, s))).segment(begin, rows) =
            -state.slope.col(s).segment(begin, rows);
      }
    }
  }

  void own_curvature(const LossState& state, Matrix& diagonal) const override {
    diagonal = state.slope;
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

  const Link& pair_link(Index) const override { return link_; }
  bool is_softmax() const override { return false; }

 private:
  Link link_;
};

}  // namespace

std::unique_ptr<Loss> make_one_vs_each_loss(const Sample& sample, const Link& link) {
  return std::make_unique<OneVsEachLoss>(sample, link);
}

}  // namespace bregman
