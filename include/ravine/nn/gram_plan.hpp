#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <ravine/nn/dense_layer.hpp>
#include <ravine/nn/gram_slabs.hpp>

// J'J of a network, without J.
//
// In layer l, a row of J is delta (x) a: the sensitivity of one output to the layer's units, times
// the layer's extended input. So the entry of J'J for weights (p, i) of layer l and (q, j) of layer
// m is the sum over the samples of
//
//     (sum over outputs of delta_i delta_j) (a_p a_q).
//
// The block of two layers is then one matrix product, of their "unit pairs" with their "input
// pairs". Its cost does not depend on the number of outputs, and for l = m only distinct pairs are
// needed, which halves it.
//
// Below a linear output, delta_j of output k is W_jk slope_j. The constant W moves out of the sum
// over the samples, and the last two layers need the pairs of a single output only.

namespace ravine::detail {

/// Which products make up J'J, and where their sums lie in one flat array.
class GramPlan {
 public:
  /// The part of J'J in the rows of layer `upper` and the columns of layer `lower` <= `upper`.
  struct Block {
    Index upper = 0;
    Index lower = 0;
    bool factored = false;  ///< Whether the output weights are left out.
    PairList units{};
    PairList inputs{};
    std::vector<int> unit_pair{};  ///< For units (i, j), column-major: their pair, or -1 for zero.
    GramLayout layout{};
    Index offset = 0;
  };

  /// Plans for these layers, and for packs of `lanes` products.
  void prepare(const std::vector<DenseLayer>& layers, Index lanes) {
    if (layers == layers_) {
      return;
    }
    GramPlan plan;
    plan.layers_ = layers;
    for (Index upper = 0; upper < std::ssize(layers); ++upper) {
      for (Index lower = 0; lower <= upper; ++lower) {
        plan.add_block(upper, lower, lanes);
      }
    }
    plan.consider_slabs(lanes);
    *this = std::move(plan);
  }

  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] Index size() const { return size_; }

  /// What takes the place of the blocks where it is cheaper.
  [[nodiscard]] const std::optional<GramSlabs>& slabs() const { return slabs_; }

  /// Fills the lower triangle of J'J from the sums.
  template <Real Scalar>
  void unpack(const double* sums, const Scalar* weights, Panel<Scalar> gram) {
    if (slabs_) {
      return slabs_->unpack(sums, gram);
    }
    for (const Block& block : blocks_) {
      const DenseLayer& upper = layers_[block.upper];
      const DenseLayer& lower = layers_[block.lower];
      find_sources(block, weights);
      for (std::size_t k = 0; k < block.inputs.pairs.size(); ++k) {
        const Pair pair = block.inputs.pairs[k];
        const double* const base = sums + block.offset + block.inputs.places[k];
        const Panel<Scalar> target =
            gram.block(upper.offset + pair.first * upper.outputs,
                       lower.offset + pair.second * lower.outputs, upper.outputs, lower.outputs);
        const Source* source = sources_.data();
        for (Index j = 0; j < target.columns; ++j) {
          for (Index i = 0; i < target.rows; ++i, ++source) {
            target(i, j) = static_cast<Scalar>(source->factor * base[source->place]);
          }
        }
      }
    }
  }

 private:
  /// Where the sums of two units lie, and the constant that they lack.
  struct Source {
    Index place;
    double factor;
  };

  [[nodiscard]] Index top() const { return std::ssize(layers_) - 1; }

  void add_block(Index upper, Index lower, Index lanes) {
    Block block{.upper = upper, .lower = lower, .offset = size_};
    block.factored = layers_.back().activation == Activation::linear && lower >= top() - 1;
    block.units.terms = block.factored || upper == top() ? 1 : layers_.back().outputs;
    for (int q = 0; q <= layers_[lower].inputs; ++q) {
      for (int p = upper == lower ? q : 0; p <= layers_[upper].inputs; ++p) {
        block.inputs.pairs.push_back({p, q});
      }
    }
    for (int j = 0; j < layers_[lower].outputs; ++j) {
      for (int i = 0; i < layers_[upper].outputs; ++i) {
        block.unit_pair.push_back(find_or_add_units(i, j, block));
      }
    }
    block.layout = GramLayout(block.units, block.inputs, upper == lower, lanes);
    size_ += block.layout.size();
    blocks_.push_back(std::move(block));
  }

  void consider_slabs(Index lanes) {
    const DenseLayer& last = layers_.back();
    if (uses_blas || last.outputs > 1 ||
        last.offset + last.parameter_count() > GramSlabs::max_weights) {
      return;
    }
    Index cost = 0;
    for (const Block& block : blocks_) {
      cost += block.layout.cost;
    }
    GramSlabs slabs(layers_, lanes);
    if (slabs.cost() < cost) {
      blocks_.clear();
      size_ = slabs.size();
      slabs_ = std::move(slabs);
    }
  }

  int find_or_add_units(int i, int j, Block& block) const {
    const Index height = layers_[block.upper].outputs;
    const bool diagonal = block.upper == block.lower;
    const bool output = block.upper == top();  // Its unit i moves output i alone.
    if (diagonal && output && i != j) {
      return -1;
    }
    if (diagonal && i < j) {
      return block.unit_pair[j + i * height];
    }
    if (output && block.factored && i > 0) {
      return block.unit_pair[diagonal ? 0 : j * height];
    }
    block.units.pairs.push_back({i, j, output ? i : 0});
    return static_cast<int>(block.units.pairs.size()) - 1;
  }

  template <Real Scalar>
  void find_sources(const Block& block, const Scalar* weights) {
    const Input<Scalar> w = weights_of(layers_.back(), weights);
    const auto factor = [&](Index i, Index j) -> double {
      if (!block.factored || block.lower == top()) {
        return 1;
      }
      if (block.upper == top()) {
        return w(i, j);
      }
      double sum = 0;
      for (Index k = 0; k < w.rows; ++k) {
        sum += double{w(k, i)} * w(k, j);
      }
      return sum;
    };
    sources_.clear();
    for (Index j = 0; j < layers_[block.lower].outputs; ++j) {
      for (Index i = 0; i < layers_[block.upper].outputs; ++i) {
        const int pair = block.unit_pair[sources_.size()];
        sources_.push_back(pair < 0 ? Source{0, 0}
                                    : Source{block.units.places[pair], factor(i, j)});
      }
    }
  }

  std::vector<DenseLayer> layers_;
  std::vector<Block> blocks_;
  std::optional<GramSlabs> slabs_;
  Index size_ = 0;
  std::vector<Source> sources_;
};

}  // namespace ravine::detail
