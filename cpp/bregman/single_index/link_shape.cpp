#include "bregman/single_index/link_shape.hpp"

#include "bregman/calibration/quantiles.hpp"

namespace bregman {
namespace {

// These were chosen by held-out loss over public tables and simulations.
constexpr Index kLinkPieces = 16;
constexpr double kLogSlopeLimit = 5;
constexpr double kOnBends = 0.5, kOnLogSlopes = 0.05;  // the roughness, for each square

// A knot on a row's own score would leave that row's slope to rounding, so knots lie on a grid that
// round numbers miss.
double off_the_rows(double knot) { return (std::floor(knot * 128 + 0.3) + 0.2) / 128; }

}  // namespace

// Knots go where the rows are and where the errors are, in equal measure: rare classes and
// outlying scores are where a link matters most.
void LinkShape::place_knots(const LinearProblem& problem, const Fit& fit) {
  const Vector& weight = problem.sample.weight;
  Matrix mass = fit.loss.gradient.cwiseAbs();
  mass = (mass / mass.sum()).colwise() + weight / (problem.sample.total * mass.cols());
  Keyed* entries = sorter_.input(mass.size());
  for (Index i = 0; i < mass.size(); ++i) entries[i] = {fit.scores(i), i};
  Vector shares = Vector::LinSpaced(kLinkPieces + 1, 0, 1);
  shares = shares.array() / 2 + (1 - (shares.array() * EIGEN_PI).cos()) / 4;  // denser at the ends
  const auto quantiles =
      weighted_quantiles(sorter_.sort(mass.size(), problem.watch), [&](Index i) { return mass(i); },
                         {&shares[1], kLinkPieces - 1});
  std::vector<double> edges{-kInfinity};
  for (const double knot : quantiles) {
    if (off_the_rows(knot) > edges.back()) edges.push_back(off_the_rows(knot));
  }
  edges.push_back(kInfinity);
  edges_ = Vector::Map(edges.data(), length(edges));
}

Vector LinkShape::ramps_at(double score) const {
  return edges_.head(pieces()).cwiseMax(score).cwiseMin(edges_.tail(pieces()));
}

void LinkShape::start(const LinearProblem& problem, const Fit& fit) {
  place_knots(problem, fit);
  anchor_ = edges_[edges_.size() / 2];
  anchor_ramps_ = ramps_at(anchor_);
  smoothness_ = 2 * kOnLogSlopes * Matrix::Identity(pieces(), pieces());
  for (Index k = 0; k + 1 < pieces(); ++k) {
    smoothness_.block<2, 2>(k, k) += 2 * kOnBends * Eigen::Matrix2d{{1, -1}, {-1, 1}};
  }
  set(Vector::Zero(pieces()));
}

// The tanh bounds the ratio of any two slopes and leaves the problem unconstrained.
void LinkShape::set(const Vector& parameters) {
  parameters_ = parameters;
  const Eigen::ArrayXd bounded = (parameters / kLogSlopeLimit).array().tanh();
  slopes_ = (kLogSlopeLimit * bounded).exp();
  slope_derivatives_ = slopes_.array() * (1 - bounded.square());
}

Curve LinkShape::curve() const {
  Curve g;
  for (Index k = 0; k <= pieces(); ++k) {
    const double z = k == 0 ? edges_[1] - 1 : k == pieces() ? edges_[k - 1] + 1 : edges_[k];
    g.add(z, anchor_ + slopes_.dot(ramps_at(z) - anchor_ramps_));
  }
  return g;
}

void LinkShape::apply(const Matrix& scores, Matrix& linked, Matrix& slopes) const {
  linked.resizeLike(scores);
  slopes.resizeLike(scores);
  const Index count = pieces();
  const double *edges = edges_.data(), *of_piece = slopes_.data();
  const double level = anchor_ - slopes_.dot(anchor_ramps_);
  for (Index i = 0; i < scores.size(); i += Pack::kSize) {
    const Pack z = Pack::load(&scores(i));
    Pack value = level, slope = 0.0;
    for (Index k = 0; k < count; ++k) {
      value = fused(of_piece[k], clamp(z, edges[k], edges[k + 1]), value);
      slope = if_less(z, edges[k], slope, of_piece[k]);
    }
    value.store(&linked(i));
    slope.store(&slopes(i));
  }
}

Vector LinkShape::gradient(const Matrix& scores, const Matrix& loss_gradient, double ridge) const {
  const Index count = pieces();
  const double* edges = edges_.data();
  Pack sums[kLinkPieces];
  std::fill_n(sums, count, Pack(0.0));
  for (Index i = 0; i < scores.size(); i += Pack::kSize) {
    const Pack z = Pack::load(&scores(i)), of_row = Pack::load(&loss_gradient(i));
    for (Index k = 0; k < count; ++k) {
      sums[k] = fused(of_row, clamp(z, edges[k], edges[k + 1]), sums[k]);
    }
  }
  Vector in_slopes = 2 * ridge / double(count) * slopes_ - loss_gradient.sum() * anchor_ramps_;
  for (Index k = 0; k < count; ++k) in_slopes[k] += sums[k].sum();
  return in_slopes.cwiseProduct(slope_derivatives_) + smoothness_.lazyProduct(parameters_);
}

Matrix LinkShape::hessian(const Matrix& scores, const Matrix& curvature, const Watch& watch) const {
  constexpr Index kBlock = 2048;  // scores whose ramps stay in the cache
  Matrix sum = smoothness_, ramps, products;
  for (Index first = 0; first < scores.size(); first += kBlock) {
    watch.check();
    const Index count = std::min(kBlock, scores.size() - first);
    const auto z = Eigen::ArrayXd::Map(&scores(first), count);
    ramps.resize(count, pieces());
    for (Index k = 0; k < pieces(); ++k) {
      ramps.col(k) =
          slope_derivatives_[k] * (z.max(edges_[k]).min(edges_[k + 1]) - anchor_ramps_[k]);
    }
    weighted_products(ColumnBlock::of(ramps), nullptr, Vector::Map(&curvature(first), count),
                      products, watch);
    sum += products;
  }
  return sum;
}

}  // namespace bregman
