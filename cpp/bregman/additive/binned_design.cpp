#include "bregman/additive/binned_design.hpp"

namespace bregman {
namespace {

// The time of one row's visit to a histogram, in multiplications of a tiled product. Solvers count
// a pass as eight times `cost`, where a binned design makes two visits.
constexpr double kVisitCost = 20, kVisitsInCost = 0.25;
constexpr double kCellCost = 40;  // of turning one cell of a pair's histogram into a product
// Beyond this many slots, a table over a pair of variables could outgrow the design itself.
constexpr Index kMostPairedSlots = 1024;

}  // namespace

void BinnedDesign::assign(const Features& features, const Sample& sample, const Watch&) {
  const Basis none({Form::kLevels, {}, {}}, Vector::Zero(1), false);
  variables_.assign(features.columns + 1, {BinnedColumn(), none});
  variables_[0] = {BinnedColumn(sample.size()), Basis()};
  lay_out(sample);
}

void BinnedDesign::lay_out(const Sample& sample) {
  first_column_.clear();
  owner_.clear();
  for (Index v = 0; v < length(variables_); ++v) {
    first_column_.push_back(length(owner_));
    owner_.insert(owner_.end(), variables_[v].basis.width(), v);
  }
  resize(sample, length(owner_) - 1);
  for (Index column = 1; column < length(owner_); ++column) {
    const Index v = owner_[column];
    const double size = variables_[v].basis.magnitude(column - first_column_[v]);
    describe(column - 1, 0, 1, size * std::sqrt(sample.total));
  }
}

std::vector<BinnedDesign::Share> BinnedDesign::shares_of(IndexSpan columns) const {
  std::vector<Share> shares;
  Indices share_of(variables_.size(), Basis::kNone);
  for (Index position = 0; position < length(columns); ++position) {
    const Index v = owner_[columns[position]];
    if (share_of[v] == Basis::kNone) {
      share_of[v] = length(shares);
      shares.push_back({&variables_[v], {}, {}});
    }
    shares[share_of[v]].positions.push_back(position);
    shares[share_of[v]].own.push_back(columns[position] - first_column_[v]);
  }
  return shares;
}

Matrix BinnedDesign::Share::expand(const Matrix& weights) const {
  Matrix whole = Matrix::Zero(variable->basis.width(), weights.cols());
  whole(own, Eigen::all) = weights;
  return variable->basis.expand(whole);
}

Matrix BinnedDesign::Share::reduce(const Matrix& by_slot) const {
  return variable->basis.reduce(by_slot)(own, Eigen::all);
}

Matrix BinnedDesign::Share::sums_by(const BinnedColumn& other, const Vector& d,
                                    const Watch& watch) const {
  Matrix sums(other.slots(), length(own));
  Vector values;
  for (Index j = 0; j < length(own); ++j) {
    watch.check();
    values.setZero(d.size());
    variable->column.add_values(variable->basis.column(own[j]), 0, values);
    sums.col(j) = other.sums(values.cwiseProduct(d));
  }
  return sums;
}

std::vector<BinnedDesign::Bundle> BinnedDesign::bundles_of(IndexSpan columns) const {
  // A pair of bundles has at most this many cells for each row, and stays in cache.
  constexpr double kCellsForEachRow = 0.4, kMostJointSlots = 180;
  const double most = std::min(std::sqrt(kCellsForEachRow * rows()), kMostJointSlots);
  std::vector<Share> shares = shares_of(columns);
  std::ranges::stable_sort(shares, std::greater(),
                           [](const Share& share) { return share.variable->column.slots(); });
  std::vector<Bundle> bundles;
  std::vector<double> room;  // the factor by which each bundle may grow
  for (Share& share : shares) {
    const BinnedColumn& column = share.variable->column;
    const double size = column.has_fractions() ? kInfinity : double(column.slots());
    const Index at =
        std::ranges::find_if(room, [&](double left) { return left >= size; }) - room.begin();
    if (at == length(room)) {
      bundles.emplace_back();
      room.push_back(most);
    }
    bundles[at].shares.push_back(std::move(share));
    room[at] /= size;
  }
  return bundles;
}

std::vector<BinnedDesign::Bundle> BinnedDesign::joined_bundles_of(IndexSpan columns) const {
  std::vector<Bundle> bundles = bundles_of(columns);
  for (Bundle& bundle : bundles) {
    if (bundle.shares.size() > 1) bundle.joined = bundle.shares[0].variable->column;
    for (Index member = 1; member < length(bundle.shares); ++member) {
      bundle.joined->join(bundle.shares[member].variable->column);
    }
  }
  return bundles;
}

Matrix BinnedDesign::Bundle::reduce(Index member, const Matrix& by_joint_slot) const {
  if (!joined) return shares[0].reduce(by_joint_slot);
  Index run = 1;  // of joint slots that share one of the member's
  for (Index before = 0; before < member; ++before) run *= shares[before].variable->column.slots();
  const Index slots = shares[member].variable->column.slots();
  // Transposed, each addition is of a whole column.
  const Matrix given = by_joint_slot.transpose();
  Matrix sums = Matrix::Zero(given.rows(), slots);
  for (Index joint = 0; joint < given.cols(); ++joint)
    sums.col(joint / run % slots) += given.col(joint);
  return shares[member].reduce(sums.transpose());
}

void BinnedDesign::multiply(IndexSpan columns, const Matrix& w, Matrix& out,
                            const Watch& watch) const {
  out.setZero(rows(), w.cols());
  for (const Share& share : shares_of(columns)) {
    watch.check();
    const Matrix values = share.expand(w(share.positions, Eigen::all));
    for (Index c = 0; c < w.cols(); ++c) {
      share.variable->column.add_values(values.col(c), 0, out.col(c));
    }
  }
}

void BinnedDesign::correlate(IndexSpan columns, const Matrix& r, Matrix& out,
                             const Watch& watch) const {
  out.resize(length(columns), r.cols());
  for (const Share& share : shares_of(columns)) {
    watch.check();
    out(share.positions, Eigen::all) = share.reduce(share.variable->column.sums(r));
  }
}

void BinnedDesign::products(IndexSpan left, IndexSpan right, const Matrix& d, Matrix& out,
                            const Watch& watch) const {
  const bool symmetric = right.empty();
  const std::vector<Bundle> lefts = joined_bundles_of(left), others = joined_bundles_of(right);
  const std::vector<Bundle>& rights = symmetric ? lefts : others;
  out.resize(length(left), length(symmetric ? left : right) * d.cols());
  const auto put = [&](const Share& a, const Share& b, Index q, const auto& block) {
    for (Index j = 0; j < length(b.positions); ++j) {
      double* column = &out(0, b.positions[j] * d.cols() + q);
      for (Index i = 0; i < length(a.positions); ++i) column[a.positions[i]] = block(i, j);
    }
  };
  const auto put_all = [&](const Bundle& a, const Bundle& b, Index q) {
    const bool paired = std::min(a.column().slots(), b.column().slots()) <= kMostPairedSlots;
    const Matrix cells = paired ? b.column().cross_sums(a.column(), &d(0, q)) : Matrix();
    for (Index j = 0; j < length(b.shares); ++j) {
      const Matrix half = paired ? Matrix(b.reduce(j, cells).transpose())
                                 : b.shares[j].sums_by(a.column(), d.col(q), watch);
      for (Index i = 0; i < length(a.shares); ++i) {
        const Matrix block = a.reduce(i, half);
        put(a.shares[i], b.shares[j], q, block);
        if (symmetric && &a != &b) put(b.shares[j], a.shares[i], q, block.transpose());
      }
    }
  };
  for (Index i = 0; i < length(lefts); ++i) {
    for (Index j = 0; j < (symmetric ? i + 1 : length(rights)); ++j) {
      for (Index q = 0; q < d.cols(); ++q) {
        watch.check();
        put_all(lefts[i], rights[j], q);
      }
    }
  }
}

double BinnedDesign::weighted_square(Index column, const Eigen::Ref<const Vector>& d,
                                     double) const {
  const auto& [binned, basis] = variables_[owner_[column]];
  return binned.weighted_square(basis.column(column - first_column_[owner_[column]]), d.data());
}

void BinnedDesign::quadratic_forms(IndexSpan columns, const Matrix& root, Vector& out,
                                   const Watch& watch) const {
  const std::vector<Share> shares = shares_of(columns);
  for (const Share& share : shares) {
    if (share.variable->column.slots() <= kMostPairedSlots) continue;
    return Design::quadratic_forms(columns, root, out, watch);
  }
  const Matrix upper = root.triangularView<Eigen::Upper>();
  out.setZero(rows());
  Index last = 0;  // position of the shares so far
  for (Index i = 0; i < length(shares); ++i) {
    const Share& a = shares[i];
    last = std::max(last, a.positions.back());
    // These rows of the root are zero before their first position.
    const Index reach = length(columns) - a.positions.front();
    const Matrix own_rows = upper(a.positions, Eigen::lastN(reach));
    const Matrix with_all = upper.topRightCorner(last + 1, reach) * own_rows.transpose();
    for (Index j = 0; j <= i; ++j) {
      watch.check();
      const Share& b = shares[j];
      const Matrix block = (i == j ? 1 : 2) * with_all(b.positions, Eigen::all);
      a.variable->column.add_forms(b.variable->column, a.expand(b.expand(block).transpose()), out);
    }
  }
  out = out.cwiseMax(0);
}

ColumnBlock BinnedDesign::read_rows(IndexSpan columns, Index first, Index count,
                                    Matrix& scratch) const {
  scratch.setZero(count, length(columns));
  for (Index j = 0; j < length(columns); ++j) {
    const Index v = owner_[columns[j]];
    const auto& [binned, basis] = variables_[v];
    binned.add_values(basis.column(columns[j] - first_column_[v]), first, scratch.col(j));
  }
  return ColumnBlock::of(scratch);
}

double BinnedDesign::cost(IndexSpan columns) const {
  return kVisitsInCost * kVisitCost * rows() * length(shares_of(columns));
}

double BinnedDesign::products_cost(IndexSpan columns) const {
  const double bundles = double(bundles_of(columns).size()), count = double(columns.size());
  return (kVisitCost * rows() * bundles * (bundles + 1) + kCellCost * count * count) / 2;
}

}  // namespace bregman
