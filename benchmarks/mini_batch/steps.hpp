#pragma once

#include <algorithm>
#include <span>
#include <string>

#include <ravine/solvers/first_order.hpp>
#include <ravine/solvers/improved_lbfgs.hpp>
#include <ravine/solvers/mini_batch_lbfgs.hpp>

#include "benchmarks/support/measure.hpp"

// The solvers' own time for a step. The peers are in pytorch.py.

namespace steps {

using namespace ravine;

/// A bowl whose bottom moves with the batch, and which clocks itself.
template <Real Scalar>
struct Bowl {
  Vector<Scalar> stiffness;
  mutable double seconds = 0;

  [[nodiscard]] Index sample_count() const { return 100; }

  Scalar batch(std::span<const Index> rows, const Vector<Scalar>& x, Vector<Scalar>& g) const {
    const auto start = measure::Clock::now();
    g = stiffness.array() * (x.array() - static_cast<Scalar>(rows[0]) / 1000);
    seconds += measure::seconds_since(start);
    return 1;
  }
};

/// The least over the epochs after the first, of 100 steps each.
template <Real Scalar, Object Solver>
void add(const std::string& rule, const std::string& contestant, Index n, Solver solver) {
  const std::string title =
      detail::join("mini-batch step/", rule, ", n = ", n,
                   std::same_as<Scalar, float> ? ", float/" : ", double/", contestant);
  measure::add(title, [=](benchmark::UserCounters&) {
    const Bowl<Scalar> bowl{Vector<Scalar>::LinSpaced(n, 0.5, 2)};
    Vector<Scalar> x = Random().normal<Scalar>(n, 1);
    double least = infinity<double>;
    measure::Clock::time_point start;
    Solver(solver).minimize(bowl, x, [&](const Progress<Scalar>& progress) {
      if (progress.epoch > 1) {
        least = std::min(least, measure::seconds_since(start) - bowl.seconds);
      }
      bowl.seconds = 0;
      start = measure::Clock::now();
    });
    return least / static_cast<double>(bowl.sample_count());
  });
}

template <Real Scalar>
void add_solvers(Index n) {
  const auto options = [n]<class Options>(Options given) {
    given.epochs = n > 100'000 ? 3 : 8;
    given.batch_size = 1;
    given.threads = 1;
    return given;
  };
  add<Scalar>("SGD", "ravine", n, SGD<Scalar>(options(SGDOptions{})));
  add<Scalar>("AdaGrad", "ravine", n, AdaGrad<Scalar>(options(AdaGradOptions{})));
  add<Scalar>("Adam", "ravine", n, Adam<Scalar>(options(AdamOptions{})));
  add<Scalar>("with curvature", "Ravine, ImprovedLBFGS", n,
              ImprovedLBFGS<Scalar>(options(ImprovedLBFGSOptions{})));
  add<Scalar>("with curvature", "Ravine, MiniBatchLBFGS", n,
              MiniBatchLBFGS<Scalar>(options(MiniBatchLBFGSOptions{})));
}

inline void add_all() {
  add_solvers<double>(500);
  add_solvers<float>(60'000);
  add_solvers<float>(600'000);
}

}  // namespace steps
