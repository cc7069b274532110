#pragma once

// All of Ravine that needs only Eigen. The headers in io/ and mpi/ each have a dependency of their
// own.

#include <ravine/problem/as_objective.hpp>
#include <ravine/problem/autodiff.hpp>
#include <ravine/problem/check_jacobian.hpp>
#include <ravine/problem/curve.hpp>
#include <ravine/problem/finite_difference.hpp>
#include <ravine/problem/gradient.hpp>
#include <ravine/problem/matrix_free.hpp>
#include <ravine/problem/robust.hpp>

#include <ravine/search/backtracking_search.hpp>
#include <ravine/search/golden_section_search.hpp>
#include <ravine/solvers/bfgs.hpp>
#include <ravine/solvers/first_order.hpp>
#include <ravine/solvers/improved_lbfgs.hpp>
#include <ravine/solvers/lbfgs.hpp>
#include <ravine/solvers/levenberg_marquardt.hpp>
#include <ravine/solvers/mini_batch_lbfgs.hpp>

#include <ravine/nn/classification.hpp>
#include <ravine/nn/cnn.hpp>
#include <ravine/nn/mlp.hpp>
#include <ravine/nn/regression.hpp>
#include <ravine/nn/scaling.hpp>
#include <ravine/sparse/residual_blocks.hpp>
#include <ravine/sparse/sparse_jacobian.hpp>
#include <ravine/stats/bands.hpp>
#include <ravine/stats/covariance.hpp>
#include <ravine/stats/fit_many.hpp>
#include <ravine/stats/fit_report.hpp>
#include <ravine/stats/metrics.hpp>

#include <ravine/train/train.hpp>
