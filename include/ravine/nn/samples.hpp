#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <ravine/core/product.hpp>
#include <ravine/core/require.hpp>

namespace ravine::detail {

/// Some rows of a table: `count` of them from `first` on, or those places in a list of rows.
struct Rows {
  Index first = 0;
  Index count = 0;
  const Index* list = nullptr;

  static Rows listed(std::span<const Index> rows) { return {0, std::ssize(rows), rows.data()}; }

  [[nodiscard]] Rows part(Index from, Index at_most) const {
    return {first + from, std::min(at_most, count - from), list};
  }
  [[nodiscard]] Index operator[](Index i) const {
    return list != nullptr ? list[first + i] : first + i;
  }
};

/// Refuses a mini-batch that is empty, or lists a row that the table lacks.
inline void require_rows(std::span<const Index> rows, Index count) {
  require(!rows.empty(), "the batch is empty; list at least one row");
  for (const Index row : rows) {
    require(row >= 0 && row < count, "the batch lists row ", row, ", but there are ", count);
  }
}

/// A table with a sample in each row. It refers to a named matrix, block or map of this scalar in
/// either storage order. Anything else it owns, since a temporary would be gone before its use.
/// Copies share the entries.
template <Real Scalar>
class Samples {
 public:
  Samples() = default;

  template <Dense Data>
  explicit Samples(Data&& data) {
    using Given = std::remove_cvref_t<Data>;
    if constexpr (std::is_lvalue_reference_v<Data> &&
                  std::same_as<typename Given::Scalar, Scalar> &&
                  (Given::Flags & Eigen::DirectAccessBit) != 0) {
      refer_to(data);
    } else if constexpr (std::same_as<Data, Matrix<Scalar>> || std::same_as<Data, Vector<Scalar>>) {
      own(std::make_shared<Given>(std::forward<Data>(data)));
    } else {
      own(std::make_shared<Matrix<Scalar>>(data.template cast<Scalar>()));
    }
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index columns() const { return columns_; }

  [[nodiscard]] Samples transposed() const {
    Samples other = *this;
    std::swap(other.rows_, other.columns_);
    std::swap(other.down_, other.across_);
    return other;
  }

  [[nodiscard]] auto map() const {
    using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    return Eigen::Map<const Matrix<Scalar>, 0, Strides>(data_, rows_, columns_,
                                                        Strides(across_, down_));
  }

  /// Copies the rows to the top of `target`, and zeros to the rest of it.
  template <Real Target>
  void gather(Rows rows, Panel<Target> target) const {
    if constexpr (std::same_as<Target, Scalar>) {
      if (const Index lanes = widest_lanes<Scalar>();
          across_ == 1 && columns_ >= lanes && target.rows % lanes == 0) {
        return gather_squares(rows, target);
      }
    }
    if (across_ == 1 && target.stride == 1 && rows.count == 1) {
      return convert(data_ + rows[0] * down_, columns_, Update::assign, target.data);
    }
    for (Index j = 0; j < columns_; ++j) {
      const Scalar* const source = data_ + j * across_;
      Target* const column = target.column(j);
      if (rows.list == nullptr && down_ == 1) {
        convert(source + rows.first, rows.count, Update::assign, column);
      } else {
        for (Index i = 0; i < rows.count; ++i) {
          column[i] = static_cast<Target>(source[rows[i] * down_]);
        }
      }
      std::fill(column + rows.count, column + target.rows, Target{0});
    }
  }

 private:
  /// For contiguous rows, by transposing squares of packs. The last square may overlap.
  void gather_squares(Rows rows, Panel<Scalar> target) const {
    with_widest_pack<Scalar>([=, data = data_, down = down_]<AnyPack P>() {
      for (Index i = 0; i < target.rows; i += P::size) {
        const Scalar* sources[P::size];
        for (int k = 0; k < P::size; ++k) {
          sources[k] = i + k < rows.count ? data + rows[i + k] * down : nullptr;
        }
        for (Index next = 0; next < target.columns; next += P::size) {
          const Index j = std::min(next, target.columns - P::size);
          P square[P::size];
          RAVINE_UNROLL for (int k = 0; k < P::size; ++k) {
            square[k] = sources[k] != nullptr ? P::load(sources[k] + j) : P(0);
          }
          transpose_square(square);
          RAVINE_UNROLL for (int k = 0; k < P::size; ++k) { square[k].store(&target(i, j + k)); }
        }
      }
    });
  }

  template <Dense Data>
  void refer_to(const Data& data) {
    data_ = data.data();
    rows_ = data.rows();
    columns_ = data.cols();
    down_ = data.rowStride();
    across_ = data.colStride();
  }

  template <Dense Data>
  void own(std::shared_ptr<Data> data) {
    refer_to(*data);
    owner_ = std::move(data);
  }

  const Scalar* data_ = nullptr;
  Index rows_ = 0;
  Index columns_ = 0;
  Index down_ = 1;
  Index across_ = 0;
  std::shared_ptr<const void> owner_;
};

}  // namespace ravine::detail
