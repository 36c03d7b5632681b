#include "bregman/loss/class_loss.hpp"
#include "bregman/loss/pair_sums.hpp"
#include "bregman/numerics/kernels.hpp"

namespace bregman {
namespace {

// log(sum of exp(z)) - z_y. The state's slope holds the probabilities.
class SoftmaxLoss final : public ClassLoss, public PairSums {
 public:
  explicit SoftmaxLoss(const Sample& sample) : ClassLoss(sample, Link::sigmoid()) {}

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

  void curvature(const LossState& state, Index c, Index e, Eigen::Ref<Vector> out) const override {
    const auto probability = state.slope.array();
    out = sample_.weight.array() * probability.col(c) * (double(c == e) - probability.col(e));
  }

  void summed_curvature(const LossState& state, const Vector& factor, Vector& sums,
                        const Watch& watch) const override {
    const Matrix weighted = sample_.weight.cwiseProduct(factor);
    Matrix products;
    weighted_products({state.slope.data(), state.slope.rows(), free_width()}, nullptr, weighted,
                      products, watch);
    sums.resize(pairs());
    for (Index c = 0; c < free_width(); ++c) {
      sums.segment(pair_index(c, 0), c) = -products.row(c).head(c);
      const auto probability = state.slope.col(c).array();
      sums[pair_index(c, c)] = (weighted.col(0).array() * probability * (1 - probability)).sum();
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

  // Each class in turn trades mass with the most probable one.
  void ascend(Index row, double stiffness, double* scores, double* dual) const override {
    const Index label = sample_.label_of(row);
    const auto mass = [&](Index c) { return dual[c] + (c == label) * sample_.weight[row]; };
    Index partner = label;
    for (Index c = 0; c < width(); ++c) partner = mass(c) > mass(partner) ? c : partner;
    for (Index c = 0; c < width(); ++c) {
      if (c == partner) continue;
      const double total = std::max(0.0, mass(c) + mass(partner));
      const double difference = scores[c] - scores[partner];
      const double moved = best_mass(link_, 2 * stiffness, mass(c), total, difference) - mass(c);
      dual[c] += moved;
      dual[partner] -= moved;
      scores[partner] += stiffness * moved;
    }
  }

 private:
  // A row's masses share its weight.
  void clip_masses(Index label, Matrix& dual) const override {
    auto factor = masses(dual, label, label);
    factor = kTiny;
    for (Index c = 0; c < width(); ++c) {
      if (c != label) factor += masses(dual, label, c).max(0.0);
    }
    factor = (weights(label) / factor).min(1.0);
    for (Index c = 0; c < width(); ++c) {
      if (c != label) masses(dual, label, c) = masses(dual, label, c).max(0.0) * factor;
    }
  }

  double conjugates(Index label, Matrix& dual) const override {
    const auto entropy = [](Pack share) { return share * log(share); };
    const auto own_entropy = [](Pack given) { return complement_entropy(given); };
    double total = 0;
    for (Index c = 0; c < width(); ++c) {
      const double* mass = masses(dual, label, c).data();
      total += c == label ? sum_over_shares(label, mass, own_entropy)
                          : sum_over_shares(label, mass, entropy);
    }
    return total;
  }
};

}  // namespace

std::unique_ptr<Loss> make_softmax_loss(const Sample& sample) {
  return std::make_unique<SoftmaxLoss>(sample);
}

}  // namespace bregman
