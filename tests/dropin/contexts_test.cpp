// A program that makes its CUDA context with the driver keeps it.
#include "cuda/driver.hpp"
#include "program.hpp"

namespace shoal::test {
namespace {

// The context must be there before the program's stream and handle.
struct InOwnContext {
  const OwnContext own{0};
};
class Contexts : protected InOwnContext, public Program {};

TEST_F(Contexts, TheProgramsOwnStays) {
  constexpr int kOrder = 40;
  const Mats matrices = several(kBatch, [](int k) { return random_definite(kOrder, SHOAL_FLOAT64, k); });
  const Mats sides = several(kBatch, [](int k) { return random_matrix(kOrder, 1, SHOAL_FLOAT64, k); });
  const Array a(context, SHOAL_FLOAT64, matrices, Layout::pointers), b(context, SHOAL_FLOAT64, sides, Layout::pointers);
  const Info info(context, kBatch);
  EXPECT_SUCCESS(cusolverDnDpotrfBatched(handle, kLower, kOrder, Data(a), kOrder, info, kBatch));
  EXPECT_EQ(current_cuda_context(), own.handle);
  EXPECT_EQ(info.get(), std::vector<int>(kBatch));
  EXPECT_SUCCESS(cusolverDnDpotrsBatched(handle, kLower, kOrder, 1, Data(a), kOrder, Data(b), kOrder, info, kBatch));
  EXPECT_EQ(current_cuda_context(), own.handle);
  const Mats x = b.get();
  for (int k = 0; k < kBatch; ++k)
    EXPECT_LT(ratio(matrices[k] * x[k] - sides[k], norm(matrices[k]) * norm(x[k]), kOrder, SHOAL_FLOAT64), kLimit);
}

}  // namespace
}  // namespace shoal::test
