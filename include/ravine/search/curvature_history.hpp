#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <ravine/core/require.hpp>
#include <ravine/core/types.hpp>
#include <ravine/search/pair_sweeps.hpp>
#include <ravine/search/tiny_pairs.hpp>

namespace ravine {

/// The last few steps s and gradient changes y, and the L-BFGS inverse Hessian H that they define.
///
/// With R the upper triangle of S'Y, the two-loop recursion for H v can be written
///
///     a = R^-1 S'v,   r = H0 (v - Y a),   H v = r + S R^-T (diag(R) a - Y'r).
///
/// That is three sweeps, over S, Y and S: 3m vectors from memory, where the recursion and the
/// compact form of Byrd, Nocedal and Schnabel both read 4m. Nothing stored depends on H0, so it may
/// change from one product to the next.
///
/// A copy behaves as its original, bit for bit, and so does an empty history that is given
/// `step(k)` and `change(k)` in order. The thread count changes no bit. One object serves one
/// caller at a time.
template <Real Scalar = double>
class CurvatureHistory {
 public:
  using View = Eigen::Ref<const Vector<Scalar>>;

  CurvatureHistory() = default;
  CurvatureHistory(Index variables, Index memory, int threads = 0, bool single = false) {
    reset(variables, memory, threads, single);
  }

  /// Empties and sizes the history; nothing else allocates. `single` keeps the pairs in float.
  void reset(Index variables, Index memory, int threads = 0, bool single = false) {
    detail::require(memory >= 1, "memory is ", memory, "; keep at least 1 curvature pair");
    variables_ = variables;
    single_ = single && std::same_as<Scalar, double>;
    if (single_) {
      full_ = {};
    } else {
      narrow_ = {};
    }
    with_any_pairs(*this, [&](auto& pairs) { pairs.resize(variables, memory, threads); });
    slots_.resize(memory);
    std::iota(slots_.begin(), slots_.end(), 0);
    products_.setZero(memory, memory);
    curvatures_.setZero(2, memory);
    weights_.resize(memory);
    clear();
  }

  void clear() {
    size_ = 0;
    pending_ = false;
  }

  [[nodiscard]] Index variables() const { return variables_; }
  [[nodiscard]] Index memory() const { return std::ssize(slots_); }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool single() const { return single_; }

  /// The pairs count from 0, the oldest. `curvature` is s'y.
  [[nodiscard]] Vector<Scalar> step(Index k) const { return read(k, true); }
  [[nodiscard]] Vector<Scalar> change(Index k) const { return read(k, false); }
  [[nodiscard]] Scalar curvature(Index k) const { return curvatures_(0, k); }

  /// Adds a pair. False if s'y is no positive normal number; the pair is then left out. A full
  /// history loses its oldest pair either way.
  bool push(const View& s, const View& y) { return push({s.data(), nullptr}, {y.data(), nullptr}); }

  /// The same for the pair that leads from one point and gradient to the next.
  bool push(const View& x, const View& g, const View& next_x, const View& next_g) {
    return push({next_x.data(), x.data()}, {next_g.data(), g.data()});
  }

  /// out = H v, for H0 = scale I. `out` arrives sized, and may be v itself.
  void multiply(const View& v, Scalar scale, Eigen::Ref<Vector<Scalar>> out) {
    multiply(v.data(), scale, nullptr, out.data());
  }

  /// out = H v, for H0 = scale diag(diagonal). Entries of the diagonal may be zero.
  void multiply(const View& v, Scalar scale, const View& diagonal, Eigen::Ref<Vector<Scalar>> out) {
    multiply(v.data(), scale, diagonal.data(), out.data());
  }

  /// The same, with the scale s'y / y'Dy of the newest pair, or 1 if there is none. Returns it.
  Scalar multiply_fitted(const View& v, const View& diagonal, Eigen::Ref<Vector<Scalar>> out) {
    return multiply(v.data(), std::nullopt, diagonal.data(), out.data());
  }

 private:
  template <Object Self, Object Use>
  static auto with_pairs(Self& self, Use use) {
    return self.single_ ? use(self.narrow_) : use(self.full_);
  }

  template <Object Self, Object Use>
  static auto with_any_pairs(Self& self, Use use) {
    return self.is_tiny() ? use(self.tiny_) : with_pairs(self, use);
  }

  [[nodiscard]] bool is_tiny() const { return variables_ <= tiny_.max_variables && !single_; }

  [[nodiscard]] std::span<const Index> used() const {
    return {slots_.data(), static_cast<std::size_t>(size_)};
  }

  [[nodiscard]] Vector<Scalar> read(Index k, bool step) const {
    detail::require(k >= 0 && k < size_, "pair ", k, " was asked of a history of ", size_);
    return with_any_pairs(*this, [&](const auto& pairs) { return pairs.read(slots_[k], step); });
  }

  bool push(detail::Gap<Scalar> s, detail::Gap<Scalar> y) {
    if (pending_ && !is_tiny()) {
      project(nullptr);
    }
    if (size_ == memory()) {
      drop_oldest();
    }
    const Scalar curvature =
        with_any_pairs(*this, [&](auto& pairs) { return pairs.write(slots_[size_], s, y); });
    pending_ = curvature > 0 && std::isnormal(curvature);
    if (pending_) {
      curvatures_.col(size_++) << curvature, 1 / curvature;
    }
    return pending_;
  }

  void drop_oldest() {
    --size_;
    const Index freed = slots_[0];
    std::copy_n(slots_.data() + 1, size_, slots_.data());
    slots_[size_] = freed;
    std::copy_n(curvatures_.data() + 2, 2 * size_, curvatures_.data());
    if (size_ > 0 && !is_tiny()) {  // Moves R up and left by one.
      std::copy(&products_(1, 1), products_.data() + products_.size(), products_.data());
    }
  }

  /// Puts S'v in the weights. The newest column of R is left to this sweep, which reads S anyway.
  void project(const Scalar* v) {
    const Scalar* const totals =
        with_pairs(*this, [&](auto& pairs) { return pairs.project(used(), v); });
    for (Index k = 0; k < size_; ++k) {
      weights_[k] = totals[k];
    }
    for (Index k = 0; k + 1 < size_; ++k) {
      products_(k, size_ - 1) = totals[size_ + k];
    }
    pending_ = false;
  }

  [[nodiscard]] Scalar choose_scale(std::optional<Scalar> given, Scalar change_norm) const {
    const Scalar fitted = curvature(size_ - 1) / change_norm;
    return given.value_or(std::isnormal(fitted) ? fitted : 1);
  }

  /// Solves for the weights with R, if `Way` is -1, or with its transpose.
  template <int Way, std::invocable<Index> Right>
  void substitute(Right right) {
    const Index first = Way > 0 ? 0 : size_ - 1;
    const Index stride = Way > 0 ? 1 : -memory();
    Scalar* const weights = weights_.data();
    Scalar last = weights[first] = right(first) * curvatures_(1, first);
    for (Index done = 1; done < size_; ++done) {
      const Index k = first + Way * done;
      const Scalar* const line = Way > 0 ? &products_(0, k) : &products_(k, first);
      Scalar sum = right(k);
      for (Index i = 0; i + 1 < done; ++i) {
        sum -= line[i * stride] * weights[first + Way * i];
      }
      // Only the last product waits for the weight before.
      const Scalar inverse = curvatures_(1, k);
      last = weights[k] = sum * inverse - line[(done - 1) * stride] * inverse * last;
    }
  }

  Scalar multiply(const Scalar* v, std::optional<Scalar> given_scale, const Scalar* diagonal,
                  Scalar* out) {
    if (size_ == 0) {
      detail::sum_lanes<Scalar, 0>(0, variables_, [=, scale = given_scale.value_or(1)](auto at) {
        at.set(out, scale * at(diagonal, 1) * at(v));
      });
      return given_scale.value_or(1);
    }
    if (is_tiny()) {
      return tiny_.multiply(
          used(), v, diagonal, [&](Scalar norm) { return choose_scale(given_scale, norm); }, out);
    }
    project(v);
    substitute<-1>([&](Index k) { return -weights_[k]; });  // The weights become -a.
    const auto [products, norm] = with_pairs(*this, [&](auto& pairs) {
      return pairs.precondition(used(), weights_.data(), v, diagonal, out);
    });
    const Scalar scale = choose_scale(given_scale, norm);
    substitute<1>(
        [&, y_r = products](Index k) { return -weights_[k] * curvature(k) - scale * y_r[k]; });
    with_pairs(*this, [&](auto& pairs) { pairs.expand(used(), weights_.data(), scale, out); });
    return scale;
  }

  detail::TinyPairs<Scalar> tiny_;
  detail::PairSweeps<Scalar, Scalar> full_;
  detail::PairSweeps<Scalar, float> narrow_;
  std::vector<Index> slots_;                      // The column of each pair, oldest first.
  Matrix<Scalar> products_;                       // R above its diagonal.
  Matrix<Scalar, 2, Eigen::Dynamic> curvatures_;  // R's diagonal, and its inverse.
  Vector<Scalar> weights_;
  Index variables_ = 0;
  Index size_ = 0;
  bool single_ = false;
  bool pending_ = false;  // Whether R lacks its last column.
};

}  // namespace ravine
