// Jacobi's settings, and what the batched routines do beyond the vendor's.
#include <algorithm>
#include <array>
#include <cmath>

#include "fixture.hpp"

namespace shoal::test {
namespace {

// For the batched routines that take a settings object.
class Settings : public Dropin, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    if (find_function(Route::vendor, name) == nullptr) GTEST_SKIP() << "the vendor has no " << name;
    if (!serves_always()) GTEST_SKIP() << "the vendor may serve these";
  }
  void set(const std::string& what, int value) {
    succeed(Program::settings_prefix(name, kind) + "Set" + what, {program.settings(name, kind), value});
  }

  const Routine& r = routine(GetParam());
  const std::string name = r.name(SHOAL_FLOAT64), kind = r.is("gesvd") ? "Gesvdj" : "Syevj";
};

TEST_P(Settings, StopAtTheLimitOfSweepsWithTheLastIterate) {
  set("MaxSweeps", 2);
  for (const shoal_dtype dtype : kTypes) {
    program.set_tolerance(name, kind, epsilon(dtype));
    Trial t(program, r, dtype, {.m = 14, .n = 14, .batch = 2});
    const Outcome outcome = run(t, Route::dropin);
    EXPECT_EQ(outcome.info, std::vector<int>(2, r.is("hip") ? 1 : 15));
    const double worst = std::ranges::max(outcome.findings[0].ratios);
    EXPECT_GT(worst, kLimit);
    EXPECT_TRUE(std::isfinite(worst));
  }
}

TEST_P(Settings, MeetARoughToleranceInFewSweeps) {
  constexpr double kTolerance = 0.05;
  set("MaxSweeps", 5);
  program.set_tolerance(name, kind, kTolerance);
  Trial t(program, r, SHOAL_FLOAT64, {.m = 12, .n = 12, .batch = 2});
  const Outcome outcome = run(t, Route::dropin);
  EXPECT_EQ(outcome.info, std::vector<int>(2));
  expect_right(outcome.findings[0], kTolerance / epsilon(SHOAL_FLOAT64));
}

TEST_P(Settings, ThatAreNotPositiveAreTheDefaults) {
  for (const int value : {0, -1}) {
    set("MaxSweeps", value), program.set_tolerance(name, kind, value);
    Trial t(program, r, SHOAL_FLOAT64, {.m = 7, .n = 7});
    expect_right(run(t, Route::dropin).findings[0]);
  }
}

TEST_P(Settings, LeaveTheValuesUnsorted) {
  set("SortEig", 0);
  Trial t(program, r, SHOAL_FLOAT64, {.m = 4, .n = 4});
  const Mat entries(4, 1, [](int i, int) { return std::array{3, 1, 4, 2}[i]; });
  t.put("A", [&](int) { return diagonal(entries); });
  EXPECT_EQ(norm(run(t, Route::dropin).findings[0].unique[0] - entries), 0);
}

INSTANTIATE_TEST_SUITE_P(, Settings,
                         testing::Values("cusolverDn?sy|heevjBatched", "cusolverDn?gesvdjBatched",
                                         "hipsolver?sy|heevjBatched", "hipsolverDn?sy|heevjBatched"));

TEST_F(Dropin, ReportsSweepsAfterJacobiOnOneMatrix) {
  for (const std::string kind : {"Syevj", "Gesvdj"}) {
    Trial t(program, routine(kind == "Syevj" ? "cusolverDn?sy|heevj" : "cusolverDn?gesvdj"), SHOAL_FLOAT64, {20, 20});
    const std::string prefix = Program::settings_prefix(t.name, kind);
    int sweeps = -1;
    double residual = -1;
    const auto report = [&] {
      succeed(prefix + "GetSweeps", {t.arguments["handle"], t.arguments[kind], word(&sweeps)});
      succeed(prefix + "GetResidual", {t.arguments["handle"], t.arguments[kind], word(&residual)});
    };
    ASSERT_TRUE(run(t, Route::dropin).was_served());
    report();
    EXPECT_EQ(sweeps, 0);
    EXPECT_EQ(residual, 0);
    succeed(prefix + "SetMaxSweeps", {t.arguments[kind], 2});
    EXPECT_FALSE(run(t, Route::dropin).was_served());
    report();
    EXPECT_GT(sweeps, 0);
    EXPECT_GT(residual, 0);
  }
}

TEST_F(Dropin, GoesBeyondTheLimitsOfCusolver) {
  for (const auto& [pattern, shape] : {std::pair{"cusolverDn?gesvdjBatched", Shape{40, 34, 1, 2}},
                                       std::pair{"cusolverDn?potrsBatched", Shape{9, 9, 3, 2}}}) {
    Trial t(program, routine(pattern), SHOAL_COMPLEX64, shape);
    const Outcome outcome = run(t, Route::dropin);
    EXPECT_TRUE(outcome.was_served());
    for (const Findings& findings : outcome.findings) expect_right(findings);
  }
}

TEST_F(Dropin, AsksForNoMoreWorkspaceThanTheCap) {
  for (const int n : {3, 64, 200, 512}) {
    std::size_t bytes = 0, host_bytes = 1;
    succeed("cusolverDnXsyevBatched_bufferSize", {program.handle("cusolverDn"), program.params(), 1, 0, n, 1, 0, n, 1,
                                                  0, 1, word(&bytes), word(&host_bytes), 1'000'000});
    EXPECT_LE(bytes, std::size_t{1} << 30);
  }
}

TEST_F(Dropin, PassesOnWhatTheVendorDoesFaster) {
  if (serves_always()) GTEST_SKIP() << "that is switched off";
  Trial t(program, routine("cusolverDn?potrf"), SHOAL_FLOAT32, {1024, 1024});
  ASSERT_EQ(t.query(Route::dropin), 0);
  const Outcome outcome = attempt(t, Route::dropin);
  EXPECT_EQ(outcome.log, "libshoal_cusolver: cusolverDnSpotrf: passed to cuSOLVER\n");
  EXPECT_EQ(outcome.status, attempt(t, Route::vendor).status);
}

// Shoal's answer to the query is far too small for the vendor.
TEST_F(Dropin, ServesACallWhoseSettingsChangedSinceItsQuery) {
  Trial t(program, routine("cusolverDn?sy|heevjBatched"), SHOAL_FLOAT32, {.m = 32, .n = 32, .batch = 2});
  ASSERT_EQ(quiet_query(t, Route::dropin), 0);
  succeed("cusolverDnXsyevjSetSortEig", {t.arguments["Syevj"], 0});
  t.arguments["lwork"] = 1;
  EXPECT_TRUE(attempt(t, Route::dropin).was_served());
  expect_right(t.judge(1));
}

TEST_F(Dropin, JudgesCanFail) {
  for (const Routine& r : routines()) {
    if (find_function(Route::vendor, r.name(SHOAL_FLOAT64)) == nullptr) continue;
    const Trial untouched(program, r, SHOAL_FLOAT64, {.m = 5, .n = 4, .nrhs = 2});
    EXPECT_GT(std::ranges::max(untouched.judge(0).ratios), kLimit) << r.pattern;
  }
}

}  // namespace
}  // namespace shoal::test
