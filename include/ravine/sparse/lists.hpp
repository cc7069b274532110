#pragma once

#include <concepts>
#include <numeric>
#include <span>
#include <vector>

#include <ravine/core/types.hpp>

namespace ravine::detail {

/// Many short lists in one array. Build them in order: `push` the items of one, then `close` it.
template <std::semiregular Item>
class Lists {
 public:
  /// `count` lists, built in any order. `produce(put)` calls `put(list, item)` for each item, and
  /// is run twice: to count, and to fill.
  template <Object Produce>
  static Lists collect(int count, Produce produce) {
    Lists lists;
    std::vector<Index>& starts = lists.starts_;
    starts.assign(static_cast<std::size_t>(count) + 2, 0);
    produce([&](int list, const Item& /*item*/) { ++starts[list + 2]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    lists.items_.resize(starts.back());
    produce([&](int list, const Item& item) { lists.items_[starts[list + 1]++] = item; });
    starts.pop_back();
    return lists;
  }

  void reserve(Index lists, Index items) {
    starts_.reserve(lists + 1);
    items_.reserve(items);
  }

  void push(const Item& item) { items_.push_back(item); }
  void close() { starts_.push_back(std::ssize(items_)); }

  [[nodiscard]] int size() const { return static_cast<int>(starts_.size()) - 1; }

  [[nodiscard]] std::span<const Item> items() const { return items_; }

  /// The number of items in the lists before this one.
  [[nodiscard]] Index start(int list) const { return starts_[list]; }

  [[nodiscard]] std::span<const Item> operator[](int list) const {
    return {items_.data() + starts_[list], items_.data() + starts_[list + 1]};
  }

 private:
  std::vector<Index> starts_{0};
  std::vector<Item> items_;
};

}  // namespace ravine::detail
