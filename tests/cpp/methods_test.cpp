// Every row of every table is reached through the C ABI, whether or not a suite names its operation.
#include <regex>

#include "support/every_operation.hpp"

namespace shoal::test {
namespace {

struct Row {
  bool gpu;
  std::string name;
};
void PrintTo(const Row& row, std::ostream* out) { *out << row.name; }
std::string name_of(const Row& row) {
  return (row.gpu ? "gpu_" : "cpu_") + std::regex_replace(row.name, std::regex(":"), "_");
}

std::vector<Row> every_row() {
  std::vector<Row> rows;
  for (const bool gpu : {false, true})
    for (const std::string& name : rows_of(gpu)) rows.push_back({gpu, name});
  return rows;
}

using EveryRow = testing::TestWithParam<Row>;

TEST_P(EveryRow, RunsAndAgreesWithTheCpusOwnChoice) {
  Context context = GetParam().gpu ? Context::gpu() : Context::cpu(), cpu = Context::cpu();
  check(shoal_testing_force(context.get(), GetParam().name.c_str()));
  for (const Shape shape : {Shape{4, 3}, Shape{4, 3, 1}, Shape{12, 10}, Shape{70, 7}, Shape{70, 66}, Shape{300, 5},
                            Shape{135, 130}, Shape{4100, 2}, Shape{70, 140}}) {
    for (const Operation& operation : all_operations()) {
      // The methods for a shared operand need one.
      const auto shared = [&](std::vector<shoal_batch> arguments) {
        for (std::size_t k = 0; k < arguments.size() && GetParam().name.ends_with("shared"); ++k) {
          const Role role = operation.parameters[k].role;
          if (role == Role::dominant || role == Role::pivots) arguments[k].batch_strides[0] = 0;
        }
        return arguments;
      };
      const auto solve = [&](Context& where) {
        Problem problem(where, operation, SHOAL_FLOAT64, shape, 2);
        problem.arguments = shared(problem.arguments);
        return problem.solve();
      };
      const std::vector<shoal_batch> described = shared(describe(operation, SHOAL_FLOAT64, shape, 2));
      context.scratch_needed([&] { check(invoke(operation, context, described, nullptr, operation.options.data())); });
      if (!ran(context, GetParam().name)) continue;
      const Results found = solve(context);
      EXPECT_EQ(shoal_testing_forced_runs(context.get()), GetParam().name);
      EXPECT_TRUE(all_succeeded(found)) << operation.name;
      EXPECT_TRUE(similar(found, solve(cpu), SHOAL_FLOAT64)) << operation.name;
      return;
    }
  }
  FAIL() << "no operation reaches this method at any of the shapes";
}

SHOAL_INSTANTIATE(EveryRow, every_row());

TEST(Forcing, RefusesAnUnknownName) {
  const Context context = Context::cpu();
  EXPECT_REFUSED(shoal_testing_force(context.get(), "lanes cholesky:jacobi"), SHOAL_INVALID_VALUE, "cholesky:jacobi");
}

}  // namespace
}  // namespace shoal::test
