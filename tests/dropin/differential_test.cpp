// Makes every call with and without the drop-in, and compares statuses, info and results.
#include <algorithm>
#include <utility>

#include "fixture.hpp"

namespace shoal::test {
namespace {

bool takes_wide_matrices(const Routine& r) { return r.is("gesvdj") || r.is("geqrf") || r.is("getrf"); }
bool has_sides(const Routine& r) { return r.has("nrhs") || r.is("trsm") || r.is("mqr"); }

// Those that cuSOLVER takes.
Shape within_limits(const Routine& r, Shape shape) {
  if (r.is("potrsBatched")) shape.nrhs = 1;
  if (r.is("gesvdjBatched")) shape.m = std::min(shape.m, 32), shape.n = std::min(shape.n, 32);
  if (!takes_wide_matrices(r) && shape.m < shape.n) std::swap(shape.m, shape.n);
  return shape;
}

std::vector<int> expected_info(const Trial& t, int of_last) {
  std::vector<int> codes(t.routine.has("info") ? t.shape.batch : 0);
  if (t.routine.is("potrsBatched")) std::fill(codes.begin() + 1, codes.end(), kUnwrittenInfo);
  if (of_last != 0) codes.back() = of_last;
  if (t.routine.has("hostInfo")) codes.push_back(0);
  return codes;
}

int info_for_nan(const Trial& t) {
  const int n = std::min(t.shape.m, t.shape.n), codes[] = {0, 1, n, n + 1};
  return codes[int(t.routine.on_nan)];
}

class Differential : public Dropin, public testing::WithParamInterface<std::size_t> {
 protected:
  void SetUp() override {
    const std::string name = r.name(SHOAL_FLOAT32);
    if (find_function(Route::vendor, name) == nullptr) GTEST_SKIP() << "the vendor has no " << name;
    if (find_function(Route::vendor, name) == find_function(Route::dropin, name)) {
      ASSERT_TRUE(r.is("Xsygvd")) << "the drop-in does not have " << name;
      GTEST_SKIP() << "the drop-in was built with headers that lack " << name;
    }
  }

  // Returns the number of variants.
  int compare(shoal_dtype dtype, Shape shape) {
    Trial t(program, r, dtype, within_limits(r, shape));
    if (shape.fault == Fault::singular && t.singular_info == 0) return 0;
    SCOPED_TRACE(testing::Message() << t.name << " " << t.shape.m << " x " << t.shape.n << ", nrhs " << t.shape.nrhs
                                    << ", variant " << shape.variant << ", fault " << int(shape.fault));
    const bool fails = shape.fault == Fault::singular || shape.fault == Fault::nan;
    const int sound = t.shape.batch - (fails ? 1 : 0);
    const Outcome ours = run(t, Route::dropin);
    if (!ours.was_served()) {
      EXPECT_FALSE(serves_always()) << ours.log;
      return t.variants;
    }
    EXPECT_EQ(ours.status, 0);
    EXPECT_EQ(std::ranges::count(ours.log, '\n'), 1) << "Shoal's own calls came back: " << ours.log;
    EXPECT_EQ(ours.info,
              expected_info(t, shape.fault == Fault::singular ? t.singular_info : (fails ? info_for_nan(t) : 0)));
    EXPECT_TRUE(t.padding_is_intact());
    for (const Findings& findings : ours.findings) EXPECT_TRUE(findings.keeps_other_triangle);
    for (int k = 0; k < sound; ++k) expect_right(ours.findings[k]);
    if (!has_real_vendor()) return t.variants;

    SCOPED_TRACE("the vendor's");
    const Outcome theirs = run(t, Route::vendor);
    EXPECT_EQ(theirs.status, 0);
    // Where NaN has a code, the vendor may give another or none. Its complex sytrf takes NaN for a zero pivot.
    if (shape.fault != Fault::nan || (r.on_nan == OnNan::zero && !(r.is("sytrf") && is_complex(dtype)))) {
      EXPECT_EQ(theirs.info, ours.info);
    }
    for (int k = 0; k < sound; ++k) {
      expect_right(theirs.findings[k], 10 * kLimit);  // which shows that the judge reads the results as they are meant
      for (std::size_t j = 0; j < ours.findings[k].unique.size(); ++j) {
        const Mat &x = ours.findings[k].unique[j], &y = theirs.findings[k].unique[j];
        EXPECT_LE(norm(x - y), kLimit * std::max(t.shape.m, t.shape.n) * epsilon(dtype) * norm(y)) << "result " << j;
      }
    }
    return t.variants;
  }

  const Routine& r = routines()[GetParam()];
};

TEST_P(Differential, AgreesInEveryMode) {
  for (const shoal_dtype dtype : kTypes)
    for (int variant = 0, variants = 1; variant < variants && !HasFailure(); ++variant)
      variants = compare(dtype, {.m = 6, .n = 4, .nrhs = 3, .batch = 2, .padding = 1, .variant = variant});
}

TEST_P(Differential, AgreesAtEverySize) {
  std::vector<Shape> shapes = {{1, 1}, {3, 3, 1, 3}, {2, 5, 2, 2, 1}, {11, 11, 5, 2, 1}, {35, 33}};
  if (has_real_vendor())
    shapes.insert(shapes.end(), {{17, 30, 40, 4}, {64, 64, 2, 2, 2}, {200, 20}, {140, 130, 3, 1, 1}});
  int variant = 0;
  for (const shoal_dtype dtype : kTypes) {
    for (Shape shape : shapes) {
      shape.variant = variant, variant += 7;
      if (!HasFailure()) compare(dtype, shape);
    }
  }
}

TEST_P(Differential, AgreesOnMatricesThatFail) {
  for (const shoal_dtype dtype : kTypes) {
    for (const Fault fault : {Fault::singular, Fault::nan, Fault::nan_side}) {
      if (fault == Fault::nan_side && (!has_sides(r) || r.is("potrsBatched"))) continue;
      for (const int variant : {0, 1, 2, 3})
        if (!HasFailure()) compare(dtype, {.m = 7, .n = 6, .nrhs = 3, .batch = 3, .variant = variant, .fault = fault});
    }
  }
}

// The values that make a parameter wrong, or that leave nothing to do.
std::vector<Word> bad_values(const Trial& t, const std::string& parameter) {
  const auto among = [&](const char* list) { return std::ranges::count(words(list), parameter) != 0; };
  // cuSOLVER's getrf does not check its sizes, and reads outside the matrix.
  if (has_real_vendor() && t.routine.is("getrf") && among("m n")) return {};
  // The manuals promise nothing of an empty problem, and one illegal access would spoil every later test.
  if (among("m n nrhs batch")) return has_real_vendor() ? std::vector<Word>{-1} : std::vector<Word>{-1, 0};
  if (among("k rank")) return {-1, 0, 100};
  if (among("lda ldb ldu ldv")) return {t.arguments.at(parameter) - 1};
  if (among("itype jobz uplo side trans diag jobu jobvt econ")) return {7};
  if (among("realType computeType")) return {2};  // half precision
  if (among("lwork")) return {-1};
  return {};
}

TEST_P(Differential, LeavesBadArgumentsToTheVendor) {
  for (const shoal_dtype dtype : kTypes) {
    Trial t(program, r, dtype, within_limits(r, {.m = 5, .n = 4, .nrhs = 2, .batch = 2}));
    ASSERT_EQ(t.query(Route::vendor), 0);
    for (const std::string& parameter : words(r.parameters)) {
      for (const Word value : bad_values(t, parameter)) {
        SCOPED_TRACE(testing::Message() << t.name << " with " << parameter << " = " << value);
        const Word right = std::exchange(t.arguments[parameter], value);
        Outcome theirs, ours;
        ASSERT_NO_THROW(theirs = attempt(t, Route::vendor); t.program.wait());
        ASSERT_NO_THROW(ours = attempt(t, Route::dropin));
        EXPECT_FALSE(ours.was_served());
        EXPECT_EQ(ours.status, theirs.status);
        EXPECT_EQ(ours.info, theirs.info);
        if (parameter != "lwork" && dtype == SHOAL_FLOAT32) {
          EXPECT_EQ(quiet_query(t, Route::dropin), t.query(Route::vendor));
          t.arguments[parameter] = right;
          ASSERT_EQ(t.query(Route::vendor), 0);
        }
        t.arguments[parameter] = right;
      }
    }
  }
}

std::string name_of(const testing::TestParamInfo<std::size_t>& index) {
  return routines()[index.param].name(SHOAL_FLOAT64);
}
INSTANTIATE_TEST_SUITE_P(, Differential, testing::Range<std::size_t>(0, routines().size()), name_of);

}  // namespace
}  // namespace shoal::test

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  testing::InitGoogleTest(&argc, argv);
  setenv("SHOAL_CUSOLVER_LOG", "1", 1), setenv("SHOAL_HIPSOLVER_LOG", "1", 1);
  return shoal_gpu_count() == 0 ? kSkipped : RUN_ALL_TESTS();
}
