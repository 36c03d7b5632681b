#include "bregman/loss/loss.hpp"

namespace bregman {
namespace {

// log(sum of exp(z)) - z_y. The state's slope holds the probabilities.
class SoftmaxLoss final : public Loss {
 public:
  explicit SoftmaxLoss(const Sample& sample) : Loss(sample) {}

  void evaluate(const Matrix& scores, LossState& state) const override {
    const Index rows = scores.rows(), end = rows * width();
    state.gradient.resize(rows, width());
    state.slope.resize(rows, width());
    Pack total = 0.0;
    for_each_pack([&](Index label, Index i) {
      const double* score = &scores(i, 0);
      double *probability = &state.slope(i, 0), *gradient = &state.gradient(i, 0);
      const Index own = label * rows;
      Pack top = Pack::load(score);
      for (Index c = rows; c < end; c += rows) top = max(top, Pack::load(score + c));
      // The other classes are summed apart, so that a loss near zero keeps its digits.
      Pack others = 0.0;
      for (Index c = 0; c < end; c += rows) {
        const Pack term = decay(Pack::load(score + c) - top);
        term.store(probability + c);
        if (c != own) others += term;
      }
      const Pack own_term = Pack::load(probability + own), weight = Pack::load(&sample_.weight[i]);
      const Pack reciprocal = Pack(1.0) / (others + own_term);
      const Pack loss =
          log1p(others + (own_term - 1.0), reciprocal) + (top - Pack::load(score + own));
      total = fused(weight, loss, total);
      for (Index c = 0; c < end; c += rows) {
        const Pack share = Pack::load(probability + c) * reciprocal;
        share.store(probability + c);
        (weight * share).store(gradient + c);
      }
      (-weight * others * reciprocal).store(gradient + own);
    });
    state.value = total.sum();
  }

  void curvature(const LossState& state, Matrix& pairs) const override {
    const Index rows = sample_.size();
    pairs.resize(rows, pair_index(free_width(), 0));
    for (Index c = 0; c < free_width(); ++c) {
      for (Index e = 0; e <= c; ++e) {
        const double *first = &state.slope(0, c), *second = &state.slope(0, e);
        const double* weight = sample_.weight.data();
        double* out = &pairs(0, pair_index(c, e));
        const Pack same = c == e ? 1.0 : 0.0;
        for (Index i = 0; i < rows; i += Pack::kSize) {
          (Pack::load(weight + i) * Pack::load(first + i) * (same - Pack::load(second + i)))
              .store(out + i);
        }
      }
    }
  }

  void own_curvature(const LossState& state, Matrix& diagonal) const override {
    diagonal =
        sample_.weight.asDiagonal() * (state.slope.array() * (1 - state.slope.array())).matrix();
  }

  void extrapolate(const LossState& state, Matrix& change) const override {
    for_each_pack([&](Index, Index i) {
      Pack mean = 0.0;
      for (Index c = 0; c < width(); ++c) {
        mean = fused(Pack::load(&state.slope(i, c)), Pack::load(&change(i, c)), mean);
      }
      const Pack weight = Pack::load(&sample_.weight[i]);
      for (Index c = 0; c < width(); ++c) {
        fused(weight * Pack::load(&state.slope(i, c)), Pack::load(&change(i, c)) - mean,
              Pack::load(&state.gradient(i, c)))
            .store(&change(i, c));
      }
    });
  }

  const Link& pair_link(Index) const override { return sigmoid_; }
  bool is_softmax() const override { return true; }

 private:
  Link sigmoid_ = Link::sigmoid();
};

}  // namespace

std::unique_ptr<Loss> make_softmax_loss(const Sample& sample) {
  return std::make_unique<SoftmaxLoss>(sample);
}

}  // namespace bregman
