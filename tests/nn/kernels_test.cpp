#include <ravine/core/cholesky.hpp>
#include <ravine/core/pack_math.hpp>
#include <ravine/core/product.hpp>
#include <ravine/core/random.hpp>

#include <vector>

#include <Eigen/Cholesky>

#include "tests/nn/register_width.hpp"
#include "tests/support/test.hpp"

namespace kernels_test {

using namespace ravine;
using namespace ravine::detail;
using Eigen::MatrixXd;

TEMPLATE_TEST_CASE("the products equal Eigen's at every shape and update", "", float, double) {
  using Values = Matrix<TestType>;
  const int seed = GENERATE(range(0, 30));
  const support::RegisterWidth width(seed / 3);
  Random random(seed);
  const Index rows = 1 + random.below(seed % 2 == 0 ? 12 : 150);
  const Index columns = 1 + random.below(30);
  const Index depth = 1 + random.below(30) + (seed % 10 == 0 || seed == 5 ? 256 : 0);
  const Values a = random.normal<TestType>(rows, depth);
  const Values b = random.normal<TestType>(depth, columns);
  const Values a_transposed = a.transpose();
  const Values b_transposed = b.transpose();
  const Values before = random.normal<TestType>(rows, columns);
  const auto update = static_cast<Update>(seed % 3);
  const MatrixXd product =
      MatrixXd(a.template cast<double>()) * MatrixXd(b.template cast<double>());
  const MatrixXd expected = (update == Update::assign ? 0 : 1) * before.template cast<double>() +
                            (update == Update::subtract ? -1 : 1) * product;

  std::vector<Values> results(3, before);
  multiply(panel(a), panel(b), update, panel(results[0]));
  multiply_by_transpose(panel(a), panel(b_transposed), update, panel(results[1]));
  TransposedFactor<TestType> factor;
  factor.set(panel(a_transposed), columns);
  factor.multiply(panel(b), update, panel(results[2]));
  for (const Values& result : results) {
    CHECK(support::relative_error(result, expected) < 20 * epsilon<TestType>);
  }
}

TEMPLATE_TEST_CASE("a kernel's square roots are those of the standard library", "", float, double) {
  const support::RegisterWidth width(GENERATE(0, 1, 2));
  const Vector<TestType> values = Vector<TestType>::LinSpaced(16, 0, 7);
  Vector<TestType> roots(16);
  with_widest_pack<TestType>([in = values.data(), out = roots.data()]<AnyPack P>() {
    for (Index i = 0; i < 16; i += P::size) {
      sqrt(P::load(in + i)).store(out + i);
    }
  });
  for (Index i = 0; i < 16; ++i) {
    CHECK(roots[i] == Approx(std::sqrt(values[i])).epsilon(4 * epsilon<TestType>));
  }
}

template <Real Scalar>
void check_cholesky(Index n) {
  const MatrixXd root = Random().normal(n, 20);
  const MatrixXd a = root * root.transpose() + 20 * MatrixXd::Identity(n, n);
  MatrixXd expected = a;
  const Eigen::LLT<MatrixXd> llt(a);
  expected.triangularView<Eigen::Lower>() = llt.matrixLLT();

  Cholesky<Scalar> cholesky;
  Matrix<Scalar> one = a.cast<Scalar>();
  Matrix<Scalar> three = one;
  Matrix<Scalar> spoilt = one;
  REQUIRE(cholesky.factor(panel(one), 1));
  REQUIRE(cholesky.factor(panel(three), 3));
  CHECK(support::relative_error(one, expected) < 20 * epsilon<Scalar>);
  CHECK(one == three);

  Matrix<Scalar> in_parts = a.cast<Scalar>();
  const Index rest = n - n / 3;
  REQUIRE(cholesky.eliminate(panel(in_parts), n / 3, 1));
  REQUIRE(cholesky.factor(panel(in_parts).block(n / 3, n / 3, rest, rest), 1));
  CHECK(support::relative_error(in_parts, expected) < 20 * epsilon<Scalar>);

  Vector<Scalar> x = Vector<Scalar>::Ones(n);
  Cholesky<Scalar>::solve(panel(one), x.data());
  CHECK(support::relative_error(x, llt.solve(Eigen::VectorXd::Ones(n))) < 200 * epsilon<Scalar>);

  for (const Scalar bad : {not_a_number<Scalar>, infinity<Scalar>, Scalar{-1e9}}) {
    spoilt = a.cast<Scalar>();
    spoilt(n - 1, n / 2) = bad;
    CHECK_FALSE(cholesky.factor(panel(spoilt), 1));
  }
}

TEMPLATE_TEST_CASE("the Cholesky factor equals Eigen's", "", float, double) {
  const support::RegisterWidth width(GENERATE(0, 1, 2));
  check_cholesky<TestType>(GENERATE(1, 7, 32, 33, 100));
}

TEMPLATE_TEST_CASE("the Cholesky factor is right in wide steps and on threads", "[large]", float,
                   double) {
  check_cholesky<TestType>(GENERATE(257, 421));
}

}  // namespace kernels_test
