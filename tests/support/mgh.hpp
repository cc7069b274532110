#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "tests/support/any_problem.hpp"

// The 35 problems of Moré, Garbow and Hillstrom, "Testing unconstrained optimization software"
// (1981).

namespace support {

struct MghProblem : AnyProblem {
  std::string name;
  Eigen::VectorXd start;
  std::vector<double>
      minima;  ///< The published sums of squares, which are twice the cost; least first.

  /// The start times 1, 10 or 100. A start of zeros becomes that factor instead.
  [[nodiscard]] Eigen::VectorXd scaled_start(double factor) const {
    return start.isZero() && factor != 1 ? Eigen::VectorXd::Constant(start.size(), factor)
                                         : Eigen::VectorXd(start * factor);
  }

  /// Whether this cost is as low as the least published minimum, or equal to another, to five
  /// digits.
  [[nodiscard]] bool is_solved(double cost) const {
    return 2 * cost <= minima[0] || std::any_of(minima.begin(), minima.end(), [&](double minimum) {
             return std::abs(2 * cost - minimum) <= 2e-5 * minimum + 1e-18;
           });
  }
};

namespace mgh {

using std::abs, std::atan, std::cos, std::exp, std::pow, std::sin, std::sqrt;
using Vector = Eigen::VectorXd;

template <ravine::Object Function>
MghProblem make(std::string name, int rows, Vector start, std::vector<double> minima,
                Function function) {
  return {differentiated(rows, function), std::move(name), std::move(start), std::move(minima)};
}

inline constexpr auto rosenbrock = [](const auto& x, auto& r) {
  for (int i = 0; i < x.size(); i += 2) {
    r[i] = 10 * (x[i + 1] - x[i] * x[i]);
    r[i + 1] = 1 - x[i];
  }
};

inline constexpr auto powell_singular = [](const auto& x, auto& r) {
  for (int i = 0; i < x.size(); i += 4) {
    r[i] = x[i] + 10 * x[i + 1];
    r[i + 1] = sqrt(5.0) * (x[i + 2] - x[i + 3]);
    r[i + 2] = pow(x[i + 1] - 2 * x[i + 2], 2);
    r[i + 3] = sqrt(10.0) * pow(x[i] - x[i + 3], 2);
  }
};

inline std::vector<MghProblem> small_systems() {
  return {make("Rosenbrock", 2, vector({-1.2, 1}), {0}, rosenbrock),
          make("Freudenstein-Roth", 2, vector({0.5, -2}), {0, 48.9842},
               [](const auto& x, auto& r) {
                 r[0] = x[0] - 13 + ((5 - x[1]) * x[1] - 2) * x[1];
                 r[1] = x[0] - 29 + ((x[1] + 1) * x[1] - 14) * x[1];
               }),
          make("Powell badly scaled", 2, vector({0, 1}), {0},
               [](const auto& x, auto& r) {
                 r[0] = 1e4 * x[0] * x[1] - 1;
                 r[1] = exp(-x[0]) + exp(-x[1]) - 1.0001;
               }),
          make("Brown badly scaled", 3, vector({1, 1}), {0},
               [](const auto& x, auto& r) {
                 r[0] = x[0] - 1e6;
                 r[1] = x[1] - 2e-6;
                 r[2] = x[0] * x[1] - 2;
               }),
          make("Beale", 3, vector({1, 1}), {0},
               [](const auto& x, auto& r) {
                 r[0] = 1.5 - x[0] * (1 - x[1]);
                 r[1] = 2.25 - x[0] * (1 - x[1] * x[1]);
                 r[2] = 2.625 - x[0] * (1 - x[1] * x[1] * x[1]);
               }),
          make("Helical valley", 3, vector({-1, 0, 0}), {0},
               [](const auto& x, auto& r) {
                 const auto turn =
                     atan(x[1] / x[0]) / (2 * std::numbers::pi) + (x[0] < 0 ? 0.5 : 0);
                 r[0] = 10 * (x[2] - 10 * turn);
                 r[1] = 10 * (sqrt(x[0] * x[0] + x[1] * x[1]) - 1);
                 r[2] = x[2];
               }),
          make("Powell singular", 4, vector({3, -1, 0, 1}), {0}, powell_singular),
          make("Wood", 6, vector({-3, -1, -3, -1}), {0}, [](const auto& x, auto& r) {
            r[0] = 10 * (x[1] - x[0] * x[0]);
            r[1] = 1 - x[0];
            r[2] = sqrt(90.0) * (x[3] - x[2] * x[2]);
            r[3] = 1 - x[2];
            r[4] = sqrt(10.0) * (x[1] + x[3] - 2);
            r[5] = (x[1] - x[3]) / sqrt(10.0);
          })};
}

inline std::vector<MghProblem> fits_to_formulas() {
  return {make("Jennrich-Sampson", 10, vector({0.3, 0.4}), {124.362},
               [](const auto& x, auto& r) {
                 for (int i = 1; i <= 10; ++i) {
                   r[i - 1] = 2 + 2 * i - exp(i * x[0]) - exp(i * x[1]);
                 }
               }),
          make("Gulf", 10, vector({5, 2.5, 0.15}), {0},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 10; ++i) {
                   const double t = (i + 1) / 100.0;
                   r[i] =
                       exp(-pow(abs(25 + pow(-50 * std::log(t), 2.0 / 3) - x[1]), x[2]) / x[0]) - t;
                 }
               }),
          make("Box 3-D", 10, vector({0, 10, 20}), {0},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 10; ++i) {
                   const double t = (i + 1) / 10.0;
                   r[i] = exp(-t * x[0]) - exp(-t * x[1]) - x[2] * (exp(-t) - exp(-10 * t));
                 }
               }),
          make("Brown-Dennis", 20, vector({25, 5, -5, -1}), {85822.2},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 20; ++i) {
                   const double t = (i + 1) / 5.0;
                   r[i] = pow(x[0] + t * x[1] - exp(t), 2) + pow(x[2] + x[3] * sin(t) - cos(t), 2);
                 }
               }),
          make("Biggs EXP6", 13, vector({1, 2, 1, 1, 1, 1}), {0, 5.65565e-3},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 13; ++i) {
                   const double t = (i + 1) / 10.0;
                   r[i] = x[2] * exp(-t * x[0]) - x[3] * exp(-t * x[1]) + x[5] * exp(-t * x[4]) -
                          (exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t));
                 }
               })};
}

inline std::vector<MghProblem> fits_to_data() {
  return {
      make("Bard", 15, vector({1, 1, 1}), {8.21487e-3, 17.4286},
           [](const auto& x, auto& r) {
             constexpr double y[] = {0.14, 0.18, 0.22, 0.25, 0.29, 0.32, 0.35, 0.39,
                                     0.37, 0.58, 0.73, 0.96, 1.34, 2.10, 4.39};
             for (int u = 1; u <= 15; ++u) {
               r[u - 1] = y[u - 1] - x[0] - u / ((16 - u) * x[1] + std::min(u, 16 - u) * x[2]);
             }
           }),
      make("Gaussian", 15, vector({0.4, 1, 0}), {1.12793e-8},
           [](const auto& x, auto& r) {
             constexpr double y[] = {0.3989, 0.3521, 0.2420, 0.1295,
                                     0.0540, 0.0175, 0.0044, 0.0009};
             for (int i = 0; i < 15; ++i) {
               r[i] = x[0] * exp(-x[1] * pow((7 - i) / 2.0 - x[2], 2) / 2) - y[std::abs(7 - i)];
             }
           }),
      make("Meyer", 16, vector({0.02, 4000, 250}), {87.9458},
           [](const auto& x, auto& r) {
             constexpr double y[] = {34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744,
                                     8261,  7030,  6005,  5147,  4427,  3820,  3307,  2872};
             for (int i = 0; i < 16; ++i) {
               r[i] = x[0] * exp(x[1] / (50 + 5 * i + x[2])) - y[i];
             }
           }),
      make("Kowalik-Osborne", 11, vector({0.25, 0.39, 0.415, 0.39}), {3.07505e-4, 1.02734e-3},
           [](const auto& x, auto& r) {
             constexpr double y[] = {0.1957, 0.1947, 0.1735, 0.16,   0.0844, 0.0627,
                                     0.0456, 0.0342, 0.0323, 0.0235, 0.0246};
             constexpr double u[] = {4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625};
             for (int i = 0; i < 11; ++i) {
               r[i] = y[i] - x[0] * u[i] * (u[i] + x[1]) / (u[i] * (u[i] + x[2]) + x[3]);
             }
           }),
      make("Osborne 1", 33, vector({0.5, 1.5, -1, 0.01, 0.02}), {5.46489e-5},
           [](const auto& x, auto& r) {
             constexpr int y[] = {844, 908, 932, 936, 925, 908, 881, 850, 818, 784, 751,
                                  718, 685, 658, 628, 603, 580, 558, 538, 522, 506, 490,
                                  478, 467, 457, 448, 438, 431, 424, 420, 414, 411, 406};
             for (int i = 0; i < 33; ++i) {
               r[i] =
                   y[i] / 1000.0 - x[0] - x[1] * exp(-10 * i * x[3]) - x[2] * exp(-10 * i * x[4]);
             }
           }),
      make("Osborne 2", 65, vector({1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5}), {4.01377e-2},
           [](const auto& x, auto& r) {
             constexpr int y[] = {1366, 1191, 1112, 1013, 991, 885, 831, 847, 786, 725, 746,
                                  679,  608,  655,  616,  606, 602, 626, 651, 724, 649, 649,
                                  694,  644,  624,  661,  612, 558, 533, 495, 500, 423, 395,
                                  375,  372,  391,  396,  405, 428, 429, 523, 562, 607, 653,
                                  672,  708,  633,  668,  645, 632, 591, 559, 597, 625, 739,
                                  710,  729,  720,  636,  581, 428, 292, 162, 98,  54};
             for (int i = 0; i < 65; ++i) {
               r[i] = y[i] / 1000.0 - x[0] * exp(-i / 10.0 * x[4]);
               for (int k = 1; k <= 3; ++k) {
                 r[i] -= x[k] * exp(-pow(i / 10.0 - x[7 + k], 2) * x[4 + k]);
               }
             }
           })};
}

/// j / (n + 1) for j from 1 to n.
inline Eigen::ArrayXd grid(int n) { return Eigen::ArrayXd::LinSpaced(n, 1, n) / (n + 1); }

/// Entry i, or zero beyond the ends.
template <ravine::Column X>
typename X::Scalar padded(const X& x, int i) {
  return i >= 0 && i < x.size() ? x[i] : typename X::Scalar(0);
}

/// The sum of (j + 1) x[j] over j from `first` to `last`.
template <ravine::Column X>
typename X::Scalar moment(const X& x, int first, int last) {
  typename X::Scalar sum = 0;
  for (int j = first; j <= last; ++j) {
    sum += (j + 1) * x[j];
  }
  return sum;
}

inline std::vector<MghProblem> scalable() {
  return {make("Watson", 31, Vector::Zero(9), {1.39976e-6},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 29; ++i) {
                   auto value = x[8];
                   auto slope = 0 * value;
                   for (int j = 7; j >= 0; --j) {
                     slope = slope * ((i + 1) / 29.0) + value;
                     value = value * ((i + 1) / 29.0) + x[j];
                   }
                   r[i] = slope - value * value - 1;
                 }
                 r[29] = x[0];
                 r[30] = x[1] - x[0] * x[0] - 1;
               }),
          make("Extended Rosenbrock", 10, vector({-1.2, 1}).replicate(5, 1), {0}, rosenbrock),
          make("Extended Powell", 12, vector({3, -1, 0, 1}).replicate(3, 1), {0}, powell_singular),
          make("Penalty I", 11, Vector::LinSpaced(10, 1, 10), {7.08765e-5},
               [](const auto& x, auto& r) {
                 r[10] = -0.25;
                 for (int i = 0; i < 10; ++i) {
                   r[i] = sqrt(1e-5) * (x[i] - 1);
                   r[10] += x[i] * x[i];
                 }
               }),
          make("Penalty II", 20, Vector::Constant(10, 0.5), {2.93660e-4},
               [](const auto& x, auto& r) {
                 r[0] = x[0] - 0.2;
                 r[19] = 10 * x[0] * x[0] - 1;
                 for (int i = 1; i < 10; ++i) {
                   r[i] = sqrt(1e-5) * (exp(x[i] / 10) + exp(x[i - 1] / 10) - exp((i + 1) / 10.0) -
                                        exp(i / 10.0));
                   r[9 + i] = sqrt(1e-5) * (exp(x[i] / 10) - exp(-0.1));
                   r[19] += (10 - i) * x[i] * x[i];
                 }
               }),
          make("Variably dimensioned", 12, Vector::LinSpaced(10, 0.9, 0), {0},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 10; ++i) {
                   r[i] = x[i] - 1;
                 }
                 r[10] = moment(r, 0, 9);
                 r[11] = r[10] * r[10];
               }),
          make("Trigonometric", 10, Vector::Constant(10, 0.1), {0},
               [](const auto& x, auto& r) {
                 auto sum = 0 * x[0];
                 for (int j = 0; j < 10; ++j) {
                   sum += cos(x[j]);
                 }
                 for (int i = 0; i < 10; ++i) {
                   r[i] = 10 - sum + (i + 1) * (1 - cos(x[i])) - sin(x[i]);
                 }
               }),
          make("Brown almost-linear", 10, Vector::Constant(10, 0.5), {0, 1},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 9; ++i) {
                   r[i] = x[i] + x.sum() - 11;
                 }
                 r[9] = x.prod() - 1;
               }),
          make("Chebyquad", 8, grid(8), {3.51687e-3}, [](const auto& x, auto& r) {
            for (int j = 0; j < 8; ++j) {
              auto lower = 1 + 0 * x[j];
              auto value = 2 * x[j] - 1;
              for (int degree = 1; degree <= 8; ++degree) {
                r[degree - 1] += (value + (degree % 2 == 0 ? 1.0 / (degree * degree - 1) : 0)) / 8;
                lower = std::exchange(value, 2 * (2 * x[j] - 1) * value - lower);
              }
            }
          })};
}

inline std::vector<MghProblem> banded_and_linear() {
  return {make("Boundary value", 10, grid(10) * (grid(10) - 1), {0},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 10; ++i) {
                   r[i] = 2 * x[i] - padded(x, i - 1) - padded(x, i + 1) +
                          pow(x[i] + (i + 12) / 11.0, 3) / 242;
                 }
               }),
          make("Integral equation", 10, grid(10) * (grid(10) - 1), {0},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 10; ++i) {
                   r[i] = x[i];
                   for (int j = 0; j < 10; ++j) {
                     const double kernel = (std::min(i, j) + 1) * (10 - std::max(i, j)) / 121.0;
                     r[i] += kernel * pow(x[j] + (j + 12) / 11.0, 3) / 22;
                   }
                 }
               }),
          make("Broyden tridiagonal", 10, Vector::Constant(10, -1), {0},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 10; ++i) {
                   r[i] = (3 - 2 * x[i]) * x[i] - padded(x, i - 1) - 2 * padded(x, i + 1) + 1;
                 }
               }),
          make("Broyden banded", 10, Vector::Constant(10, -1), {0},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 10; ++i) {
                   r[i] = x[i] * (2 + 5 * x[i] * x[i]) + 1;
                   for (const int offset : {-5, -4, -3, -2, -1, 1}) {
                     r[i] -= padded(x, i + offset) * (1 + padded(x, i + offset));
                   }
                 }
               }),
          make("Linear, full rank", 20, Vector::Ones(10), {10},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 20; ++i) {
                   r[i] = padded(x, i) - x.sum() / 10 - 1;
                 }
               }),
          make("Linear, rank 1", 20, Vector::Ones(10), {380.0 / 82},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 20; ++i) {
                   r[i] = (i + 1) * moment(x, 0, 9) - 1;
                 }
               }),
          make("Linear, rank 1 with zeros", 20, Vector::Ones(10), {454.0 / 74},
               [](const auto& x, auto& r) {
                 for (int i = 0; i < 20; ++i) {
                   r[i] = (i % 19) * moment(x, 1, 8) - 1;
                 }
               })};
}

}  // namespace mgh

inline std::vector<MghProblem> mgh_problems() {
  std::vector<MghProblem> all;
  for (const auto group : {mgh::small_systems, mgh::fits_to_formulas, mgh::fits_to_data,
                           mgh::scalable, mgh::banded_and_linear}) {
    for (MghProblem& problem : group()) {
      all.push_back(std::move(problem));
    }
  }
  return all;
}

inline MghProblem mgh_problem(const std::string& name) {
  const std::vector<MghProblem> all = mgh_problems();
  return all.at(std::ranges::find(all, name, &MghProblem::name) - all.begin());
}

}  // namespace support
