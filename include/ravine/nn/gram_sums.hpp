#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <ravine/nn/gram_plan.hpp>
#include <ravine/nn/mlp_pass.hpp>

namespace ravine::detail {

/// One worker's share of the sums of a `GramPlan`, with products in the precision `Product`.
template <Real Product>
class GramSums {
 public:
  /// Takes in the samples of a forward pass, each with its row of J times its entry of `scales`.
  template <Real Scalar>
  void add(const GramPlan& plan, std::span<const DenseLayer> layers, const Product* weights,
           const MlpPass<Scalar>& forward, const Scalar* scales, Update update) {
    if (sums_.size() != plan.size()) {
      sums_.setZero(plan.size());  // A staircase leaves some unwritten.
    }
    const Index rows = forward.rows();
    const Index outputs = layers.back().outputs;
    const bool linear = layers.back().activation == Activation::linear;
    const bool all_factored = linear && layers.size() <= 2;
    factored_set_ = all_factored || plan.slabs() ? 0 : outputs;
    pass_.reshape(layers, rows, factored_set_ + 1);
    pass_.take_values(forward);

    Product* const scale = pass_.seed(factored_set_).data;
    convert(scales, rows, Update::assign, scale);
    if (plan.slabs()) {
      pass_.backward(weights);
      return add_slabs(*plan.slabs(), update);
    }
    if (!all_factored) {
      pass_.sensitivities(weights, scale);
    }
    if (const Index l = pass_.depth() - 2; linear && l >= 0) {
      const Panel<Product> slopes = pass_.deltas(l, factored_set_);
      for (Index j = 0; j < slopes.columns; ++j) {
        std::copy_n(scale, rows, slopes.column(j));
      }
      apply_slope(layers[l].activation, pass_.output(l), slopes);
    }

    for (const GramPlan::Block& block : plan.blocks()) {
      add_block(block, update);
    }
  }

  [[nodiscard]] const Product* sums() const { return sums_.data(); }

 private:
  /// Columns that are made on demand, each a sum of products of two others.
  struct PairColumns {
    std::span<const Pair> pairs;
    Input<Product> firsts;
    Input<Product> seconds;
    Index terms = 1;
    Index set_step = 0;

    [[nodiscard]] Index size() const { return std::ssize(pairs); }

    Panel<Product> make(Index from, Index at_most, PanelBuffer<Product>& buffer) const {
      const Index rows = firsts.rows;
      const Panel<Product> made = buffer.shape(rows, std::min(at_most, size() - from));
      with_widest_pack<Product>([=, *this]<AnyPack P>() {
        for (Index j = 0; j < made.columns; ++j) {
          const Pair pair = pairs[from + j];
          const Product* a = firsts.column(pair.first) + pair.set * set_step;
          const Product* b = seconds.column(pair.second) + pair.set * set_step;
          Product* const out = made.column(j);
          RAVINE_UNROLL for (Index i = 0; i < rows; i += P::size) {
            (P::load(a + i) * P::load(b + i)).store(out + i);
          }
          for (Index term = 1; term < terms; ++term) {
            a += set_step;
            b += set_step;
            for (Index i = 0; i < rows; i += P::size) {
              fma(P::load(a + i), P::load(b + i), P::load(out + i)).store(out + i);
            }
          }
        }
      });
      return made;
    }
  };

  void add_slabs(const GramSlabs& slabs, Update update) {
    const PairColumns columns{slabs.columns(), pass_.all_deltas(), pass_.all_values()};
    const Input<Product> jacobian = columns.make(0, columns.size(), held_);
    factor_.set(jacobian, jacobian.columns);
    slabs.for_slabs([&](Index first, Index offset, Index rows, Index width) {
      factor_.multiply(jacobian.middle_columns(first, width), update,
                       {sums_.data() + offset, rows, width, rows});
    });
  }

  void add_block(const GramPlan::Block& block, Update update) {
    const GramLayout& layout = block.layout;
    const Index set = block.factored ? factored_set_ : 0;
    PairColumns shorter{block.units.pairs, pass_.deltas(block.upper, set),
                        pass_.deltas(block.lower, set), block.units.terms,
                        pass_.set_columns() * pass_.seed().stride};
    PairColumns longer{block.inputs.pairs, pass_.extended_input(block.upper),
                       pass_.extended_input(block.lower)};
    if (layout.units_are_long) {
      std::swap(shorter, longer);
    }
    const Index rows = std::ssize(layout.held);
    const Panel<Product> sums{sums_.data() + block.offset, rows, std::ssize(layout.passing), rows};
    if (!layout.split) {
      shorter.pairs = layout.held;
      return add_product(shorter, longer, false, update, sums);
    }
    const Input<Product> ones = pass_.extended_input(0).middle_columns(pass_.input().columns, 1);
    const Input<Product> short_columns = shorter.make(0, shorter.size(), short_);
    add_product(
        {layout.held, layout.holds_firsts ? longer.firsts : longer.seconds, ones},
        {layout.passing, layout.holds_firsts ? longer.seconds : longer.firsts, short_columns},
        layout.staircase, update, sums);
  }

  /// The held columns stay in the second-level cache. The others pass through the first a few at a
  /// time, unless BLAS needs many to pay for its packing.
  void add_product(const PairColumns& held, const PairColumns& passing, bool staircase,
                   Update update, Panel<Product> sums) {
    constexpr Index max_held = 1536 / sizeof(Product);
    constexpr Index width = uses_blas ? 192 : 12;
    const Index height =
        round_up(block_count(held.size(), block_count(held.size(), max_held)), tile_rows<Product>);
    for (Index i = 0; i < held.size(); i += height) {
      const Panel<Product> left = held.make(i, height, held_);
      factor_.set(left, passing.size());
      for (Index j = 0; j < passing.size(); j += width) {
        const Index columns = std::min(width, passing.size() - j);
        const Index needed = staircase ? passing.pairs[j + columns - 1].first + 1 : held.size();
        const Index rows = std::min(left.columns, round_up(needed, widest_lanes<Product>()) - i);
        if (rows > 0) {
          factor_.multiply(passing.make(j, columns, passing_), update,
                           sums.block(i, j, rows, columns));
        }
      }
    }
  }

  MlpPass<Product> pass_;
  Index factored_set_ = 0;  // The set of deltas that leaves out the output weights.
  PanelBuffer<Product> short_;
  PanelBuffer<Product> held_;
  PanelBuffer<Product> passing_;
  TransposedFactor<Product> factor_;
  Vector<Product> sums_;
};

}  // namespace ravine::detail
