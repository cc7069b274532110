// Curve fits through each interface, beside the fastest peer that has it.

#include <string>

#include <ravine/problem/finite_difference.hpp>
#include <ravine/problem/robust.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>
#include <ravine/stats/fit_many.hpp>

#include "benchmarks/curves/peers.hpp"

namespace curves {
namespace {

using ravine::detail::join;
using support::add_race;
using support::Race;

template <Family Data, ravine::Loss Kind = ravine::NoLoss>
Race race(const std::string& name, const Data& data, Kind loss = {}) {
  return {name, [&data, loss](const MatrixXd& found) {
            VectorXd r(data.times.size());
            long double sum = 0;
            for (Index set = 0; set < found.cols(); ++set) {
              residuals_of(data, set)(&found(0, set), r);
              sum += ravine::detail::cost_under(loss, r);
            }
            return static_cast<double>(sum);
          }};
}

/// The same race to an accuracy that serves most uses.
Race rough(Race exact) { return {exact.name + ", to 1e-8", exact.cost, 1e-8, false}; }

/// Solves the problem that `make(data, set)` states, for each data set.
template <ravine::Point X, Family Data, std::invocable<const Data&, Index> Make,
          ravine::Region Where = ravine::NoBounds>
Contestant ours(const std::string& name, const Data& data, Make make, const Where& bounds = {}) {
  return {name, [=, &data](double tolerance, MatrixXd& found) {
            ravine::LevenbergMarquardt<typename X::Scalar> solver(
                {.tolerance = tolerance, .threads = 1});
            fit_each<X>(data, found,
                        [&](Index set, X& p) { solver.minimize(make(data, set), p, bounds); });
          }};
}

constexpr auto as_curve = [](const auto& data, Index set) {
  return ravine::curve(data.model, data.times, data.values.col(set));
};
constexpr auto as_float_curve = [](const Peak& data, Index set) {
  return ravine::curve(Peak::model, data.times, data.values.col(set).cast<float>());
};
constexpr auto as_scalar_curve = []<Family Data>(const Data& data, Index set) {
  return ravine::curve([](const auto& p, double t) { return Data::model(p, t); }, data.times,
                       data.values.col(set));
};
constexpr auto as_autodiff = [](const auto& data, Index set) {
  return ravine::autodiff(data.times.size(), residuals_of(data, set));
};
constexpr auto as_differences = [](const auto& data, Index set) {
  return ravine::finite_difference(data.times.size(), residuals_of(data, set));
};

template <Family Data>
void add_fixed_size(const std::string& name, const Data& data) {
  using X = ravine::Vector<double, Data::size>;
  const std::vector contestants{ours<X>("ravine", data, as_curve), tiny_solver(data)};
  add_race(race("curve/" + name, data), contestants);
  add_race(rough(race("curve/" + name, data)), contestants);
}

template <Family Data>
void add_point_by_point(const std::string& name, const Data& data) {
  using X = ravine::Vector<double, Data::size>;
  add_race(race("one point at a time/" + name, data),
           {ours<X>("ravine, autodiff", data, as_autodiff),
            ours<X>("ravine, curve with `double t`", data, as_scalar_curve), tiny_solver(data)});
}

template <Family Data>
void add_dynamic_size(const std::string& name, const Data& data) {
  add_race(race("dynamic size/" + name, data),
           {ours<VectorXd>("ravine, curve", data, as_curve),
            ours<VectorXd>("ravine, autodiff", data, as_autodiff), full_ceres(data)});
  const std::vector contestants{ours<VectorXd>("ravine", data, as_differences),
                                eigen_differences(data), minpack_differences(data)};
  add_race(race("finite differences/" + name, data), contestants);
  add_race(rough(race("finite differences/" + name, data)), contestants);
}

void add_bounds_and_loss(const std::string& name, const Peak& data) {
  static const ravine::Bounds box{Eigen::Vector4d(0, -5, 0.1, 0.5), Eigen::Vector4d(10, 5, 5, 5)};
  add_race(race("bounds and losses/bounds, " + name, data),
           {ours<Eigen::Vector4d>("ravine", data, as_curve, box), full_ceres(data, box)});
  constexpr ravine::Huber loss{0.4};
  const auto as_robust = [=](const Peak& all, Index set) {
    return ravine::robust(as_curve(all, set), loss);
  };
  add_race(race("bounds and losses/Huber, " + name, data, loss),
           {ours<Eigen::Vector4d>("ravine", data, as_robust), full_ceres(data, {}, loss.scale)});
}

void add_float(const std::string& name, const Peak& data) {
  Race coarse = race("curve/" + name + ", in float", data);
  coarse.allowed_excess = 1e-8;
  add_race(coarse, {ours<Eigen::Vector4f>("ravine", data, as_float_curve), tiny_solver(data)});
}

void add_many(const Peak& data) {
  const auto many = [&](const std::string& name, int threads) {
    return Contestant{
        name, [&data, threads](double tolerance, MatrixXd& found) {
          found =
              ravine::fit_many(ravine::concurrent(Peak::model), data.times, data.values, data.start,
                               {.solver = {.tolerance = tolerance, .threads = threads}})
                  .parameters;
        }};
  };
  const Race exact = race(join("fit_many/", data.times.size(), " points"), data);
  add_race(exact, {many("ravine", 1), many("Ravine, two threads", 2), tiny_solver(data)});
  add_race(rough(exact), {many("ravine", 1), tiny_solver(data)});
}

/// At the start, which costs what it would at the answer.
void add_covariance(const Peak& data) {
  const std::string name = join("covariance/peak, ", data.times.size(), " points/");
  support::add_timing(name + "ravine", "first variance", [&data, problem = as_curve(data, 0)] {
    return ravine::covariance(problem, data.start).matrix(0, 0);
  });
#ifdef RAVINE_HAS_CERES
  const Index rows = data.times.size();
  support::add_timing(
      name + "Eigen with Ceres's jets", "first variance",
      [&data, rows, jets = support::JetFunction<4, Residuals<Peak>>(rows, residuals_of(data, 0))] {
        VectorXd r(rows);
        Eigen::MatrixX4d jacobian(rows, 4);
        jets(data.start.data(), r.data(), jacobian.data());
        const Eigen::Matrix4d gram = jacobian.transpose().lazyProduct(jacobian);
        const Eigen::Matrix4d matrix =
            gram.inverse() * r.squaredNorm() / static_cast<double>(rows - 4);
        benchmark::DoNotOptimize(matrix);
        return matrix(0, 0);
      });
#endif
}

void add_all() {
  static const Peak peaks[] = {{11, 64}, {32, 64}, {200, 64}, {5003, 8}, {50021, 2}};
  static const Peak peak(100, 64);
  static const Peak many(32, 4096);
  static const Ringing ringing(77, 64);
  static const Spectrum spectrum(1500, 2);
  for (const Peak& data : peaks) {
    add_fixed_size(join("peak, ", data.times.size(), " points"), data);
  }
  add_fixed_size("ringing", ringing);
  add_float("peak, 100 points", peak);
  add_many(many);
  add_point_by_point("peak", peak);
  add_point_by_point("ringing", ringing);
  add_dynamic_size("peak", peak);
  add_dynamic_size("ringing", ringing);
  add_dynamic_size("spectrum", spectrum);
  for (const Peak* data : {&peak, &peaks[3]}) {
    add_bounds_and_loss(join(data->times.size(), " points"), *data);
    add_covariance(*data);
  }
}

}  // namespace
}  // namespace curves

int main(int argc, char** argv) {
  curves::add_all();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
