#include "bregman/subset/bounds/planned/tile_loss.hpp"

#include <utility>

namespace bregman {
namespace {

// exp(x) to four roundings, for x up to 80. Below -30 it is off by under 1e-13, and so no product
// of results is subnormal. Several packs take each step together, since a step waits for the last.
EIGEN_ALWAYS_INLINE void exponentiate_tile(Tile& x) {
  constexpr Index kAtOnce = 4;
  constexpr float kFloor = -30, kLog2High = 0x1.62e4p-1f, kLog2Low = 0x1.7f7d1cp-20f;
  constexpr float kRound = kToExponent<float>;
  // The polynomial with the least relative error within log(2) / 2 of zero, from its fifth power.
  constexpr float kSeries[] = {0.008290285f, 0.041898098f, 0.16667637f,
                               0.49999148f,  0.9999997f,   1.0f};
  for (Index first = 0; first < kPacksInTile; first += kAtOnce) {
    Lanes rest[kAtOnce], power[kAtOnce], sum[kAtOnce];
    for (Index p = 0; p < kAtOnce; ++p) rest[p] = max(x[first + p], kFloor);
    for (Index p = 0; p < kAtOnce; ++p) power[p] = rest[p] * std::numbers::log2e_v<float> + kRound;
    for (Index p = 0; p < kAtOnce; ++p) sum[p] = power[p] - kRound;
    for (Index p = 0; p < kAtOnce; ++p) rest[p] -= sum[p] * kLog2High;
    for (Index p = 0; p < kAtOnce; ++p) rest[p] -= sum[p] * kLog2Low;
    for (Index p = 0; p < kAtOnce; ++p) sum[p] = kSeries[0];
    for (const float term : std::span(kSeries).subspan<1>()) {
      for (Index p = 0; p < kAtOnce; ++p) sum[p] = sum[p] * rest[p] + term;
    }
    for (Index p = 0; p < kAtOnce; ++p) x[first + p] = sum[p] * power_of_two(power[p]);
  }
}

// What the losses of classes share. A row's reserve gives all of its mass to the other classes.
class ClassTiles : public TileLoss {
 public:
  Reserves reserves() const override {
    Reserves reserves{Matrix::Zero(sample_.size(), sample_.classes()), reserve_cost_};
    for (Index c = 0; c < sample_.classes(); ++c) {
      const Index first = sample_.class_start[c], rows = sample_.class_size(c);
      reserves.mass.col(c).segment(first, rows) = sample_.weight.segment(first, rows);
    }
    return reserves;
  }

 protected:
  ClassTiles(const Sample& sample, const TileRows& rows) : TileLoss(sample, rows) {
    for (const Tile& weights : weights_) {
      const float* lanes = weights.front().data();
      is_even_.push_back(std::equal(lanes + kLanes, lanes + kRowsInTile, lanes));
    }
  }

  // Adds the weighted sum of log(total) + excess. Where a tile's packs have the same weights, one
  // logarithm serves for the product of all its totals, which are from 1 to the number of classes.
  void add_log_loss(Index tile, const Tile& totals, const Tile& excesses, TileSums& sums) const {
    Lanes value = 0.0f;
    if (is_even_[tile]) {
      Lanes product = 1.0f;
      for (Index p = 0; p < kPacksInTile; p += 2) {
        product = product * (totals[p] * totals[p + 1]);
        value += excesses[p] + excesses[p + 1];
      }
      value = weights_[tile][0] * (value + log(product));
    } else {
      for (Index p = 0; p < kPacksInTile; ++p) {
        value += weights_[tile][p] * (log(totals[p]) + excesses[p]);
      }
    }
    sums.value += value;
    sums.magnitude += value;
    sums.squares += value;  // under the log loss, a row's squared gradient is less than its loss
  }

  std::vector<char> is_even_;
  double reserve_cost_ = 0;
};

class SigmoidTiles final : public ClassTiles {
 public:
  SigmoidTiles(const Sample& sample, const TileRows& rows) : ClassTiles(sample, rows) {}

  void evaluate(Index tile, Tile* scores, TileSums& sums) const override {
    Tile totals, excesses;
    for (Index p = 0; p < kPacksInTile; ++p) totals[p] = negative_abs((*scores)[p]);
    exponentiate_tile(totals);
    for (Index p = 0; p < kPacksInTile; ++p) {
      const Lanes sign = kSigns[label(tile, p)], tail = totals[p];
      excesses[p] = max(sign * (*scores)[p], 0.0f);
      totals[p] = tail + 1.0f;
      const Lanes odds = if_less(0.0f, excesses[p], 1.0f, tail);
      (*scores)[p] = sign * weights_[tile][p] * odds / totals[p];
    }
    add_log_loss(tile, totals, excesses, sums);
  }

  void add_curvature(const Packs& packs, Tile* scores, Tile* pairs) const override {
    Tile& tails = *scores;
    for (Lanes& tail : tails) tail = negative_abs(tail);
    exponentiate_tile(tails);
    for (Index p = 0; p < kPacksInTile; ++p) {
      (*pairs)[p] += weight(packs[p]) * tails[p] / square(tails[p] + 1.0f);
    }
  }

 private:
  static constexpr float kSigns[] = {1, -1};
};

class SoftmaxTiles final : public ClassTiles {
 public:
  SoftmaxTiles(const Sample& sample, const TileRows& rows)
      : ClassTiles(sample, rows), classes_(sample.classes()) {}

  void evaluate(Index tile, Tile* scores, TileSums& sums) const override {
    Tile shortfalls, totals, others;
    const Tile top = find_top(scores);
    for (Index p = 0; p < kPacksInTile; ++p) shortfalls[p] = top[p] - scores[label(tile, p)][p];
    exponentiate(top, scores);
    // The other classes are summed apart, so that a small gradient keeps its digits.
    for (Index p = 0; p < kPacksInTile; ++p) {
      totals[p] = std::exchange(scores[label(tile, p)][p], 0.0f);
      others[p] = 0.0f;
    }
    for (Index c = 0; c < classes_; ++c) {
      for (Index p = 0; p < kPacksInTile; ++p) others[p] += scores[c][p];
    }
    Lanes scales[kPacksInTile];
    for (Index p = 0; p < kPacksInTile; ++p) {
      scores[label(tile, p)][p] = -others[p];
      totals[p] += others[p];
      scales[p] = weights_[tile][p] / totals[p];
    }
    for (Index c = 0; c + 1 < classes_; ++c) {
      for (Index p = 0; p < kPacksInTile; ++p) scores[c][p] = scores[c][p] * scales[p];
    }
    add_log_loss(tile, totals, shortfalls, sums);
  }

  void add_curvature(const Packs& packs, Tile* scores, Tile* pairs) const override {
    exponentiate(find_top(scores), scores);
    Tile totals = scores[0], scales;
    for (Index c = 1; c < classes_; ++c) {
      for (Index p = 0; p < kPacksInTile; ++p) totals[p] += scores[c][p];
    }
    for (Index p = 0; p < kPacksInTile; ++p) scales[p] = weight(packs[p]) / square(totals[p]);
    for (Index c = 0; c + 1 < classes_; ++c) {
      Lanes shares[kPacksInTile];
      for (Index p = 0; p < kPacksInTile; ++p) shares[p] = scales[p] * scores[c][p];
      Tile* row = pairs + Loss::pair_index(c, 0);
      for (Index e = 0; e < c; ++e) {
        for (Index p = 0; p < kPacksInTile; ++p) row[e][p] -= shares[p] * scores[e][p];
      }
      for (Index p = 0; p < kPacksInTile; ++p) row[c][p] += shares[p] * (totals[p] - scores[c][p]);
    }
  }

 private:
  // Also writes the last class's score.
  EIGEN_ALWAYS_INLINE Tile find_top(Tile* scores) const {
    for (Lanes& lanes : scores[classes_ - 1]) lanes = 0.0f;
    Tile top;
    for (Lanes& lanes : top) lanes = 0.0f;
    for (Index c = 0; c + 1 < classes_; ++c) {
      for (Index p = 0; p < kPacksInTile; ++p) top[p] = max(top[p], scores[c][p]);
    }
    return top;
  }

  // Replaces every class's score by exp(score - top).
  void exponentiate(const Tile& top, Tile* scores) const {
    for (Index c = 0; c < classes_; ++c) {
      for (Index p = 0; p < kPacksInTile; ++p) scores[c][p] -= top[p];
      exponentiate_tile(scores[c]);
    }
  }

  Index classes_;
};

// The sum over the other classes of U(their score - the label's). With two classes, the second's
// rows take the mirrored link. The link itself is evaluated in double precision.
class LinkTiles final : public ClassTiles {
 public:
  LinkTiles(const Sample& sample, const TileRows& rows, const Link& link)
      : ClassTiles(sample, rows),
        last_(sample.classes() - 1),
        links_{link, last_ == 1 ? link.mirrored() : link} {
    for (const Link& each : links_) {
      reserve_cost_ =
          std::max(reserve_cost_, each.conjugate(1.0).first() + kSlack * each.magnitude());
    }
  }

  void evaluate(Index tile, Tile* scores, TileSums& sums) const override {
    const auto constants = float(kSlack * std::max(links_[0].magnitude(), links_[1].magnitude()));
    scores[last_].fill(Lanes(0.0f));
    Lanes value = 0.0f, squares = 0.0f, count = 0.0f;
    for (Index p = 0; p < kPacksInTile; ++p) {
      const Lanes& w = weights_[tile][p];
      Lanes given = 0.0f;
      for_each_rival(label(tile, p), p, scores, [&](Index, Index rival, const Terms& terms) {
        value += w * terms.potential;
        count += w;
        given += terms.value;
        scores[rival][p] = w * terms.value;
      });
      scores[own_score(label(tile, p))][p] = -w * given;
      squares += 2.0f * w * square(given);
    }
    sums.value += value;
    sums.magnitude += value + constants * count;
    sums.squares += squares;
  }

  void add_curvature(const Packs& packs, Tile* scores, Tile* pairs) const override {
    scores[last_].fill(Lanes(0.0f));
    for (Index p = 0; p < kPacksInTile; ++p) {
      for_each_rival(rows_.labels[packs[p]], p, scores,
                     [&](Index own, Index rival, const Terms& terms) {
                       const Lanes slope = weight(packs[p]) * terms.slope;
                       const auto [low, high] = std::minmax(own, rival);
                       pairs[Loss::pair_index(low, low)][p] += slope;
                       if (high == last_) return;
                       pairs[Loss::pair_index(high, high)][p] += slope;
                       pairs[Loss::pair_index(high, low)][p] -= slope;
                     });
    }
  }

 private:
  // A link's constants are rounded in double precision, so they count for this little here.
  static constexpr double kSlack = 1e-6;
  struct Terms {
    Lanes potential, value, slope;
  };

  using Singles = Eigen::Array<float, kLanes, 1>;
  using Doubles = Eigen::Array<double, kLanes, 1>;
  static Doubles widen(const Lanes& x) {
    return Eigen::Map<const Singles>(x.data()).cast<double>();
  }
  static Lanes narrow(const Doubles& x) { return Lanes::load(Singles(x.cast<float>()).data()); }

  // The one score of two classes is the second's.
  Index own_score(Index own_label) const { return last_ == 1 ? 1 - own_label : own_label; }

  template <class Visit>
  void for_each_rival(Index own_label, Index p, const Tile* scores, Visit&& visit) const {
    const Link& link = links_[own_label == 1];
    const Index own = own_score(own_label);
    for (Index rival = 0; rival <= last_; ++rival) {
      if (rival == own) continue;
      const Doubles lead = widen(scores[rival][p]) - widen(scores[own][p]);
      Doubles potential, value, slope;
      for (Index i = 0; i < kLanes; i += Pack::kSize) {
        const Link::Terms terms = link.at(Pack::load(&lead[i]));
        terms.potential.store(&potential[i]);
        terms.value.store(&value[i]);
        terms.slope.store(&slope[i]);
      }
      visit(own, rival, Terms{narrow(potential), narrow(value), narrow(slope)});
    }
  }

  Index last_;
  Link links_[2];
};

// m - y + y log(y / m) with m = exp(z), where y and m are in units of the mean of y.
class PoissonTiles final : public TileLoss {
 public:
  PoissonTiles(const Sample& sample, const TileRows& rows) : TileLoss(sample, rows) {
    const double mean = sample.target_mean();
    unit_ *= mean;
    squares_unit_ *= mean * mean;
    const Vector rates = sample.target / mean;
    const Vector logs = (rates.array() > 0).select(rates.array().log(), 0.0);
    rates_ = rows.arrange(rates);
    logs_ = rows.arrange(logs);
    mean_log_ = sample.weight.cwiseProduct(rates).dot(logs) / sample.total;
  }

  void evaluate(Index tile, Tile* scores, TileSums& sums) const override {
    Lanes value = 0.0f, magnitude = 0.0f, squares = 0.0f;
    const Tile means = means_at(*scores);
    for (Index p = 0; p < kPacksInTile; ++p) {
      const Lanes &w = weights_[tile][p], &y = rates_[tile][p], &log_y = logs_[tile][p];
      const Lanes z = (*scores)[p], mean = means[p];
      value += w * (mean - y + y * (log_y - z));
      magnitude += w * (mean + y + y * (abs(log_y) + abs(z)));
      squares += w * square(mean + y);
      (*scores)[p] = w * (mean - y);
    }
    sums.value += value;
    sums.magnitude += magnitude;
    sums.squares += squares;
  }

  void add_curvature(const Packs& packs, Tile* scores, Tile* pairs) const override {
    const Tile means = means_at(*scores);
    for (Index p = 0; p < kPacksInTile; ++p) (*pairs)[p] += weight(packs[p]) * means[p];
  }

  // The gradients at m = 2 y and at m = 0. A unit of them adds 1 - log 4 - L and L - 1 to the dual
  // constant, where L is the mean of log y over the events.
  Reserves reserves() const override {
    return {sample_.weight.cwiseProduct(sample_.target).replicate(1, 2), 1 + std::abs(mean_log_)};
  }

 private:
  // At the ceiling a mean's square overflows, which voids any bound.
  static Tile means_at(const Tile& scores) {
    constexpr float kCeiling = 80;
    Tile means;
    for (Index p = 0; p < kPacksInTile; ++p) means[p] = min(scores[p], kCeiling);
    exponentiate_tile(means);
    return means;
  }

  std::vector<Tile> rates_, logs_;
  double mean_log_;
};

}  // namespace

TileLoss::TileLoss(const Sample& sample, const TileRows& rows)
    : sample_(sample),
      rows_(rows),
      unit_(sample.weight.maxCoeff()),
      squares_unit_(unit_),
      rows_in_units_(sample.total / unit_),
      weights_(rows.arrange(sample.weight / unit_)) {}

std::unique_ptr<TileLoss> TileLoss::make(const Sample& sample, const LossChoice& choice,
                                         const TileRows& rows) {
  if (choice.family == LossChoice::kPoisson) return std::make_unique<PoissonTiles>(sample, rows);
  const bool binary = sample.classes() == 2;
  if (choice.link && !(binary && choice.link->is_sigmoid())) {
    return std::make_unique<LinkTiles>(sample, rows, *choice.link);
  }
  if (binary) return std::make_unique<SigmoidTiles>(sample, rows);
  return std::make_unique<SoftmaxTiles>(sample, rows);
}

}  // namespace bregman
