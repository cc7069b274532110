#pragma once

#include <cstdint>
#include <type_traits>

#include <ravine/core/types.hpp>

namespace ravine::detail {

/// A view of a column-major matrix, for the kernels. Unlike an Eigen block it has one type however
/// it was cut, so each kernel is compiled once.
template <class Entry>
  requires Real<std::remove_const_t<Entry>>
struct Panel {
  using Scalar = std::remove_const_t<Entry>;

  Entry* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index stride = 0;  ///< From one column to the next.

  operator Panel<const Scalar>() const  // NOLINT(*-explicit-*)
    requires(!std::is_const_v<Entry>)
  {
    return {data, rows, columns, stride};
  }

  [[nodiscard]] Entry* column(Index j) const { return data + j * stride; }
  [[nodiscard]] Entry& operator()(Index i, Index j) const { return data[i + j * stride]; }

  [[nodiscard]] Panel block(Index i, Index j, Index height, Index width) const {
    return {data + i + j * stride, height, width, stride};
  }
  [[nodiscard]] Panel middle_rows(Index i, Index height) const {
    return block(i, 0, height, columns);
  }
  [[nodiscard]] Panel middle_columns(Index j, Index width) const {
    return block(0, j, rows, width);
  }

  [[nodiscard]] auto map() const {
    using Plain = std::conditional_t<std::is_const_v<Entry>, const Matrix<Scalar>, Matrix<Scalar>>;
    return Eigen::Map<Plain, 0, Eigen::OuterStride<>>(data, rows, columns,
                                                      Eigen::OuterStride<>{stride});
  }
};

/// A panel that is only read. As a parameter, it takes its scalar from the other arguments.
template <Real Scalar>
using Input = std::type_identity_t<Panel<const Scalar>>;

/// The whole of a column-major matrix or vector.
template <Dense Storage>
auto panel(Storage& matrix) {
  using Entry = std::remove_pointer_t<decltype(matrix.data())>;
  return Panel<Entry>{matrix.data(), matrix.rows(), matrix.cols(), matrix.outerStride()};
}

inline constexpr std::size_t line_bytes = 64;  ///< Of the cache.

/// Room for a panel, from the start of a cache line. It only ever grows, and keeps no contents when
/// it does.
template <Real Scalar>
class PanelBuffer {
 public:
  /// Columns lie an odd number of cache lines apart, or they would compete for a few cache sets.
  Panel<Scalar> shape(Index rows, Index columns) {
    return shape(rows, columns, (block_count(rows, line) | 1) * line);
  }

  Panel<Scalar> shape(Index rows, Index columns, Index stride) {
    if (storage_.size() < stride * columns + line) {
      storage_.resize(stride * columns + line);
    }
    const auto address = reinterpret_cast<std::uintptr_t>(storage_.data());
    return {storage_.data() + (0 - address) % line_bytes / sizeof(Scalar), rows, columns, stride};
  }

 private:
  static constexpr Index line = line_bytes / sizeof(Scalar);

  Vector<Scalar> storage_;
};

}  // namespace ravine::detail
