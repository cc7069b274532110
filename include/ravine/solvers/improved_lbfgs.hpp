#pragma once

#include <string>
#include <string_view>
#include <variant>

#include <ravine/solvers/improved_lbfgs/adaptive_rule.hpp>
#include <ravine/solvers/improved_lbfgs/options.hpp>
#include <ravine/solvers/improved_lbfgs/paper_rule.hpp>
#include <ravine/solvers/mini_batch/mini_batch_solver.hpp>

namespace ravine {
namespace detail {

/// Whichever form the options ask for.
template <Real Scalar>
class ImprovedRule {
 public:
  using Options = ImprovedLBFGSOptions;
  static constexpr std::string_view name = "improved L-BFGS";

  static std::string settings(const Options& options) {
    return join(options.form == Options::Form::paper ? ", the paper's form" : "", ", memory ",
                options.memory == Options::automatic ? "automatic" : join(options.memory));
  }

  ImprovedRule(const Options& options, Index size)
      : form_(options.form == Options::Form::paper ? Form(PaperRule<Scalar>(options, size))
                                                   : Form(AdaptiveRule<Scalar>(options, size))) {}

  bool advance(const BatchStep<Scalar>& step, Vector<Scalar>& next) {
    return std::visit([&](auto& form) { return form.advance(step, next); }, form_);
  }

  void visit(Archive& archive) { std::visit(archive, form_); }

 private:
  using Form = std::variant<AdaptiveRule<Scalar>, PaperRule<Scalar>>;
  Form form_;
};

}  // namespace detail

/// L-BFGS for mini-batches: curvature pairs damped toward a diagonal model, and a direction of unit
/// length. The default form has no learning rate to tune.
///
///     ravine::ImprovedLBFGS solver({.epochs = 20, .batch_size = 64});
///     solver.minimize(ravine::classification(net, X, labels), w);
template <Real Scalar = double>
struct ImprovedLBFGS : detail::MiniBatchSolver<Scalar, detail::ImprovedRule<Scalar>> {
  explicit ImprovedLBFGS(const ImprovedLBFGSOptions& options = {})
      : ImprovedLBFGS::MiniBatchSolver(options) {}
};

}  // namespace ravine
