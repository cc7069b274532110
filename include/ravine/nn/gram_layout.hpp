#pragma once

#include <algorithm>
#include <vector>

#include <ravine/core/types.hpp>

namespace ravine::detail {

/// Two columns to multiply, one from each of two panels.
struct Pair {
  int first = 0;
  int second = 0;
  int set = 0;  ///< For deltas: the first output.
};

struct PairList {
  std::vector<Pair> pairs;
  Index terms = 1;  ///< For deltas: the outputs that each pair sums over.
  /// The sum of a pair from each of two lists lies at the sum of their places.
  std::vector<Index> places;

  [[nodiscard]] Index size() const { return std::ssize(pairs); }
};

/// How the sums of every pair from one list with every pair from another become a matrix product
/// `held' passing`, where the held columns stay in cache and run along the SIMD lanes.
///
/// Plainly, the short list is held and the long one passes. But if the short list is very short,
/// each passing column is made for little use, and lanes are idle. Then the long list is split: one
/// of its two factors is held, and the other passes, times each column of the short list.
struct GramLayout {
  /// Making a column, or transposing it, costs about as much as its products with this many others.
  static constexpr Index making = 8;

  Index cost = 0;  ///< For each sample, in products.
  bool units_are_long = false;
  bool split = false;
  bool holds_firsts = false;  ///< If split: which factor of the long list is held.
  bool staircase = false;     ///< If split: a passing column needs rows up to its `first` only.
  std::vector<Pair> held;     ///< If split: a column of the held factor, with 0.
  std::vector<Pair> passing;  ///< If split: a column of the other factor, with a short pair.

  GramLayout() = default;

  /// Also fills in the lists' places. In a `symmetric` block, no pair has second > first.
  GramLayout(PairList& units, PairList& inputs, bool symmetric, Index lanes)
      : units_are_long(units.size() > inputs.size()) {
    PairList& longer = units_are_long ? units : inputs;
    PairList& shorter = units_are_long ? inputs : units;
    const Pair last = longer.pairs.back();
    const int firsts = last.first + 1;
    const int seconds = last.second + 1;
    holds_firsts = firsts > seconds;
    const int rows = holds_firsts ? firsts : seconds;
    const int others = holds_firsts ? seconds : firsts;

    const Index mean_rows = symmetric ? (rows + lanes) / 2 : row_cost(rows, lanes);
    const Index split_cost = others * shorter.size() * (mean_rows + making) + 3 * making * rows;
    const Index plain_cost = longer.size() * (row_cost(shorter.size(), lanes) + making);
    split = longer.terms == 1 && last.set == 0 && split_cost < plain_cost;
    cost = (split ? split_cost : plain_cost + making * shorter.size()) + making * shorter.size();
    staircase = split && symmetric;
    if (split) {
      for (int f = 0; f < rows; ++f) {
        held.push_back({f, 0});
      }
      for (int s = 0; s < others; ++s) {
        for (int v = 0; v < shorter.size(); ++v) {
          passing.push_back({s, v});
        }
      }
    } else {
      held = shorter.pairs;
      passing = longer.pairs;
    }
    if (const Index padded = round_up(std::ssize(held), lanes);
        row_cost(std::ssize(held), lanes) == padded) {
      held.resize(padded, held.back());
    }

    const Index height = std::ssize(held);
    for (Index v = 0; v < shorter.size(); ++v) {
      shorter.places.push_back(split ? v * height : v);
    }
    for (Index k = 0; k < longer.size(); ++k) {
      const auto [first, second, set] = longer.pairs[k];
      const Index step = height * shorter.size();
      longer.places.push_back(!split         ? k * height
                              : holds_firsts ? first + second * step
                                             : second + first * step);
    }
  }

  [[nodiscard]] Index size() const { return std::ssize(held) * std::ssize(passing); }

 private:
  /// Rows that fill no pack take slower dot products, or else are padded to one.
  static Index row_cost(Index rows, Index lanes) {
    return rows - rows % lanes + std::min(lanes, 3 * (rows % lanes));
  }
};

}  // namespace ravine::detail
