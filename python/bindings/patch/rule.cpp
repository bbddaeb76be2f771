#include "patch/rule.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

namespace shoal::python::patch {
namespace {

constexpr bool kCpu = false, kGpu = true;

// `python bench/patch.py` prints these rows. The CPU's hold on an EPYC with AVX2 (NumPy 2.4, SciPy 1.17, PyTorch 2.16,
// JAX 0.10) and, but for JAX's, on a Xeon with AVX-512 (NumPy 2.5, SciPy 1.18, PyTorch 2.11). The GPU's are from an
// H200 with PyTorch 2.11, on a card that was not idle. Two parts are set with a margin from other measurements: eigh
// above order 128 from the benchmark against cuSOLVER, and JAX's rows for a GPU from PyTorch's, which calls the same
// routines.
// clang-format off
constexpr Rule kRules[] = {
    {"jax.lax.linalg.cholesky", kCpu, {512, 512, 128, 128, 128, 128}, {512, 512, 128, 32, 512, 8}, {}, {}},
    {"jax.lax.linalg.eig", kCpu, {2, 2, 2, 2, 2, 8}, {2, 2, 2, 2, 8, 8}, {}, {}},
    {"jax.lax.linalg.eigh", kCpu, {32, 8, 2, 2, 2, 32}, {8, 8, 2, 2, 2}, {}, {}},
    {"jax.lax.linalg.geqrf", kCpu, {128, 32, 8, 8, 8, 8}, {32, 8, 8, 8, 8, 8}, {}, {}},
    {"jax.lax.linalg.householder_product", kCpu, {128, 128, 32, 8, 8, 8}, {128, 32, 8, 8, 8, 8}, {}, {}},
    {"jax.lax.linalg.lu", kCpu, {512, 512, 32, 32, 8, 32}, {512, 128, 32, 32, 8, 32}, {}, {}},
    {"jax.lax.linalg.svd", kCpu, {8, 2, 2, 8, 8}, {2, 2, 2, 8, 8}, {}, {}},
    {"jax.lax.linalg.triangular_solve", kCpu, {128, 128, 128, 32, 512},
     {128, 128, 32, 8, 8},
     {128, 32, 128, 32, 32}, {}},
    {"numpy.linalg.cholesky", kCpu, {1024, 256, 128, 64, 32, 16, 8}, {1024, 256, 128, 64, 32, 8, 8}, {}, {}},
    {"numpy.linalg.det", kCpu, {1024, 1024, 256, 64, 16, 8, 8}, {1024, 1024, 256, 64, 16, 8}, {}, {}},
    {"numpy.linalg.eig", kCpu, {32, 16, 8, 4, 4, 4, 4}, {16, 4, 4, 4, 4, 4, 4}, {}, {}},
    {"numpy.linalg.eigh", kCpu, {64, 16, 8, 4, 2, 4}, {32, 16, 8, 4, 4, 4}, {}, {}},
    {"numpy.linalg.eigvals", kCpu, {128, 32, 16, 4, 4, 2, 2}, {32, 8, 4, 2, 2, 4, 4}, {}, {}},
    {"numpy.linalg.eigvalsh", kCpu, {128, 32, 16, 8, 4, 4, 4}, {64, 32, 8, 8, 4, 4, 4}, {}, {}},
    {"numpy.linalg.inv", kCpu, {128, 64, 32, 16, 4, 8, 8}, {128, 64, 32, 16, 4, 8}, {}, {}},
    {"numpy.linalg.qr", kCpu, {256, 256, 128, 64, 32, 8, 4}, {128, 128, 64, 16, 8, 8}, {}, {}},
    {"numpy.linalg.slogdet", kCpu, {1024, 1024, 256, 64, 16, 8, 8}, {0, 1024, 256, 64, 16, 8}, {}, {}},
    {"numpy.linalg.solve", kCpu, {128, 64, 32, 16, 8, 8, 8}, {128, 64, 32, 16, 4, 8}, {256, 128, 128, 64, 16, 8}, {}},
    {"numpy.linalg.svd", kCpu, {16, 16, 8, 4, 4, 8}, {16, 8, 4, 4, 4}, {}, {0, 0, 16, 8, 2, 2}},
    {"numpy.linalg.svdvals", kCpu, {32, 32, 8, 8, 4, 4}, {16, 8, 8, 4, 4, 4}, {}, {0, 0, 16, 4, 2, 2}},
    {"scipy.linalg.cho_factor", kCpu, {4096, 4096}, {4096, 4096}, {}, {}},
    {"scipy.linalg.cho_solve", kCpu, {32, 32, 32, 32, 32}, {32, 32, 32, 32, 32}, {32, 32, 32, 16, 32, 32}, {}},
    {"scipy.linalg.cholesky", kCpu, {4096, 1024, 1024, 256, 256, 32}, {1024, 1024, 1024, 128, 128, 32}, {}, {}},
    {"scipy.linalg.det", kCpu, {4096, 1024, 1024, 128, 64}, {1024, 1024, 256, 128, 64, 64}, {}, {}},
    {"scipy.linalg.eig", kCpu, {128, 64, 32, 16, 8}, {32, 16, 16, 8, 0, 4}, {}, {}},
    {"scipy.linalg.eigh", kCpu, {8, 8, 8, 8, 8, 8}, {8, 8, 8, 8, 8, 8}, {}, {}},
    {"scipy.linalg.eigvals", kCpu, {128, 64, 32, 16, 8}, {64, 32, 16, 8, 4, 4}, {}, {}},
    {"scipy.linalg.eigvalsh", kCpu, {8, 8, 8, 8, 8, 8, 8}, {8, 8, 8, 8, 8, 8}, {}, {}},
    {"scipy.linalg.expm", kCpu, {64, 32, 32, 16, 16, 16}, {16, 32, 16, 16, 8}, {}, {}},
    {"scipy.linalg.inv", kCpu, {128, 128, 128, 64, 32, 64}, {128, 128, 64, 64, 32, 32}, {}, {}},
    {"scipy.linalg.lstsq", kCpu, {128, 128, 64, 32, 8}, {64, 64, 32, 16, 8}, {128, 128, 32, 32, 8}, {0, 0, 64, 32, 32}},
    {"scipy.linalg.lu_factor", kCpu, {32, 32, 32, 32, 32, 32}, {32, 32, 32, 32, 16, 32}, {}, {0, 0, 32}},
    {"scipy.linalg.lu_solve", kCpu, {32, 32, 32, 64, 32}, {32, 32, 32, 32, 32, 32}, {32, 32, 32, 32, 32}, {}},
    {"scipy.linalg.pinv", kCpu, {128, 64, 32, 16, 16}, {64, 64, 32, 16, 16}, {}, {0, 0, 8, 8, 8}},
    {"scipy.linalg.pinvh", kCpu, {8, 8, 8, 8, 16}, {8, 8, 8, 8, 8, 8}, {}, {}},
    {"scipy.linalg.polar", kCpu, {16, 16, 16, 16, 8, 8}, {16, 16, 16, 8, 8}, {}, {0, 0, 8, 8, 8}},
    {"scipy.linalg.qr", kCpu, {256, 128, 64, 32, 16, 16}, {256, 128, 64, 32, 16, 16}, {}, {}},
    {"scipy.linalg.schur", kCpu, {16, 16, 16, 8, 8}, {16, 8, 8, 8}, {}, {}},
    {"scipy.linalg.solve", kCpu, {256, 256, 128, 128, 256}, {128, 128, 128, 64, 64}, {256, 256, 128, 128}, {}},
    {"scipy.linalg.solve_triangular", kCpu, {16, 16, 16, 16, 16, 64},
     {16, 16, 16, 16, 16, 32},
     {16, 16, 16, 16, 16, 32}, {}},
    {"scipy.linalg.svd", kCpu, {128, 64, 32, 16, 16}, {64, 32, 16, 8, 8}, {}, {}},
    {"scipy.linalg.svdvals", kCpu, {256, 128, 64, 32, 16, 16}, {128, 64, 32, 16, 16, 16}, {}, {0, 0, 16, 8, 8, 8}},
    {"torch.bmm", kCpu, {1024, 128, 64}, {1024, 128, 32}, {0, 1024, 64}, {}},
    {"torch.cholesky_inverse", kCpu, {2, 2, 2, 2}, {2, 2, 2}, {}, {}},
    {"torch.cholesky_solve", kCpu, {2, 2, 2, 4, 256}, {2, 2, 2, 8, 128}, {2, 2, 2, 2}, {}},
    {"torch.geqrf", kCpu, {2, 2, 2, 4, 8, 16, 16}, {2, 2, 2, 2, 4, 4}, {}, {}},
    {"torch.linalg.cholesky", kCpu, {64, 64, 32, 16, 8, 4, 4}, {64, 32, 32, 8, 4, 4, 8}, {}, {}},
    {"torch.linalg.eig", kCpu, {2, 2, 2, 2, 4, 4, 4}, {2, 2, 2, 2, 4, 4, 4}, {}, {}},
    {"torch.linalg.eigh", kCpu, {2, 2, 2, 2, 4, 8}, {2, 2, 2, 2, 4, 4}, {}, {}},
    {"torch.linalg.eigvals", kCpu, {2, 2, 2, 2, 4, 4, 4}, {2, 2, 2, 2, 2, 4, 4}, {}, {}},
    {"torch.linalg.eigvalsh", kCpu, {2, 2, 2, 2, 4, 4, 4}, {2, 2, 2, 2, 4, 4, 4}, {}, {}},
    {"torch.linalg.householder_product", kCpu, {2, 4, 4, 8, 16, 16, 64}, {2, 4, 2, 4, 8, 8}, {}, {}},
    {"torch.linalg.inv", kCpu, {2, 2, 2, 2, 8, 128}, {2, 2, 2, 2, 8}, {}, {}},
    {"torch.linalg.ldl_factor", kCpu, {32, 32, 16, 16, 256}, {32, 32, 16, 32, 256, 32}, {}, {}},
    {"torch.linalg.ldl_solve", kCpu, {64}, {128, 8, 4}, {0, 16384}, {}},
    {"torch.linalg.lstsq", kCpu, {2, 2, 2, 16}, {2, 2, 2, 4}, {2, 2, 2, 16}, {0, 0, 4}},
    {"torch.linalg.lu_factor", kCpu, {256, 1024, 128, 64, 8, 64, 32}, {128, 128, 64, 8, 8, 16}, {}, {}},
    {"torch.linalg.lu_solve", kCpu, {2, 0, 2, 2, 1024}, {2, 2, 2, 8}, {}, {}},
    {"torch.linalg.matrix_exp", kCpu, {2, 2, 2, 2, 4, 4}, {2, 2, 2, 2, 4, 4}, {}, {}},
    {"torch.linalg.qr", kCpu, {2, 2, 2, 4, 8, 16, 16}, {2, 2, 2, 4, 4, 8}, {}, {}},
    {"torch.linalg.solve_triangular", kCpu, {2, 2, 4, 8, 256}, {2, 2, 2, 8, 256}, {64, 64, 256}, {}},
    {"torch.linalg.svd", kCpu, {2, 2, 2, 4, 4, 8}, {2, 2, 2, 2, 4, 8}, {}, {0, 0, 4}},
    {"torch.linalg.svdvals", kCpu, {2, 2, 2, 4, 4, 8}, {2, 2, 2, 4, 4, 4}, {}, {0, 0, 2, 8, 4, 4}},
    {"torch.triangular_solve", kCpu, {32, 32, 32, 64, 1024}, {32, 32, 16, 16, 256, 128}, {256, 256, 1024}, {}},
    {"jax.lax.linalg.cholesky", kGpu, {4096, 4096, 4096, 1024, 256, 256}, {4096, 4096, 4096, 1024, 256, 256}, {}, {}},
    {"jax.lax.linalg.eig", kGpu, {16, 16, 16, 16, 16}, {16, 16, 16, 16, 16}, {}, {}},
    {"jax.lax.linalg.eigh", kGpu, {4096, 4096, 4096, 4096, 256, 16}, {4096, 4096, 4096, 4096, 256, 16}, {}, {}},
    {"jax.lax.linalg.geqrf", kGpu, {4096, 4096, 4096, 1024, 256, 256}, {4096, 4096, 4096, 1024, 256, 256}, {}, {}},
    {"jax.lax.linalg.householder_product", kGpu, {16, 16, 16, 16, 16}, {16, 16, 16, 16, 16}, {}, {}},
    {"jax.lax.linalg.lu", kGpu, {0, 0, 262144, 65536, 4096, 256}, {0, 0, 262144, 65536, 4096, 256}, {}, {}},
    {"jax.lax.linalg.svd", kGpu, {256, 256, 256, 256, 256, 16}, {256, 256, 256, 256, 256, 16}, {}, {}},
    {"jax.lax.linalg.triangular_solve", kGpu, {4096, 4096, 4096, 1024, 256, 256},
     {4096, 4096, 4096, 1024, 256, 256},
     {4096, 4096, 4096, 4096}, {}},
    {"torch.bmm", kGpu, {16384, 65536, 16384, 16384}, {16384, 4096, 16384}, {65536, 65536}, {}},
    {"torch.cholesky_inverse", kGpu, {1, 4, 4, 1, 4, 0, 4}, {16, 16, 64, 4, 1, 0, 4}, {}, {}},
    {"torch.cholesky_solve", kGpu, {1, 1, 1, 1, 1, 1, 4}, {1, 1, 1, 1, 1, 1, 4096}, {1, 1, 1, 1, 1, 1, 256}, {}},
    {"torch.geqrf", kGpu, {1, 1, 1, 1, 1, 0, 4}, {1, 1, 1, 1, 1, 0, 4}, {}, {0, 0, 1, 16, 4}},
    {"torch.linalg.cholesky", kGpu, {1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1}, {}, {}},
    {"torch.linalg.eig", kGpu, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {}, {}},
    {"torch.linalg.eigh", kGpu, {1, 64, 4096, 1, 1, 1, 1, 2, 2, 2, 2}, {1, 4096, 4, 1, 1, 1, 1, 2, 2}, {}, {}},
    {"torch.linalg.eigvals", kGpu, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {}, {}},
    {"torch.linalg.eigvalsh", kGpu, {1, 1024, 4096, 1, 1, 1, 1}, {1, 4096, 16384, 1, 1, 1, 1}, {}, {}},
    {"torch.linalg.householder_product", kGpu, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {}, {0, 0, 1, 1, 16}},
    {"torch.linalg.inv", kGpu, {1, 1, 1, 1, 1, 1, 16}, {1, 1, 1, 1, 1, 1, 4}, {}, {}},
    {"torch.linalg.ldl_factor", kGpu, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {}, {}},
    {"torch.linalg.lstsq", kGpu, {1, 65536, 65536, 0, 1, 4, 4},
     {16384, 1, 65536, 1, 1, 1, 1},
     {4, 65536, 262144, 1, 1, 1, 1}, {0, 0, 65536, 1, 1, 1}},
    {"torch.linalg.lu_factor", kGpu, {0, 1, 1, 1, 1, 1, 64}, {0, 1, 1, 1, 1, 1, 64}, {}, {0, 0, 1, 1, 1, 1}},
    {"torch.linalg.lu_solve", kGpu, {1, 65536, 65536, 16384, 16, 4, 4},
     {1, 1, 16384, 4096, 1, 1, 4},
     {1, 1, 16384, 0, 0, 4}, {}},
    {"torch.linalg.matrix_exp", kGpu, {1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1}, {}, {}},
    {"torch.linalg.qr", kGpu, {1, 1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1, 1}, {}, {0, 0, 1, 1, 1, 4}},
    {"torch.linalg.solve_triangular", kGpu, {1, 16, 16, 1, 1, 16, 1024},
     {1, 1, 1, 1, 1, 16, 1024},
     {1, 1, 1, 1, 0, 16}, {}},
    {"torch.linalg.svd", kGpu, {1, 1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1, 1}, {}, {0, 0, 1, 1, 1, 1, 1}},
    {"torch.linalg.svdvals", kGpu, {1, 1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1}, {}, {0, 0, 1, 1, 1, 1}},
    {"torch.mm", kGpu, {262144, 262144, 262144}, {262144, 65536, 262144, 65536}, {}, {}},
    {"torch.triangular_solve", kGpu, {1, 262144, 256, 1, 4096}, {1, 1, 1, 1, 1}, {1, 1, 1, 1}, {}},
};
// clang-format on

// A length was measured up to this multiple of the order, and beside a tall matrix up to the order.
constexpr std::int64_t kMostOblong = 8;
// One matrix stays with its library: on the CPU always, and on a GPU up to this volume.
constexpr double kSmallVolume = 16 * 16 * 16;
// The ratio of the sides from which a matrix is measured as a tall one.
constexpr std::int64_t kTall = 12;

enum class Verdict { none, serve, leave };
std::atomic<Verdict> overruled = Verdict::none;

}  // namespace

Work Work::of_matrices(std::int64_t count, std::int64_t rows, std::int64_t cols, std::int64_t sides) {
  const std::int64_t shorter = std::min(rows, cols);
  return {count, double(rows) * double(cols) * double(std::max(shorter, sides)), sides, shorter == 1 || sides == 1,
          shorter > 1 && std::max(rows, cols) > kTall * shorter};
}

Work Work::of_products(std::int64_t count, std::int64_t rows, std::int64_t depth, std::int64_t cols) {
  return {count, double(rows) * double(depth) * double(cols), std::max({rows, depth, cols}),
          std::min({rows, depth, cols}) == 1};
}

const char* Rule::objection(const Work& work, bool is_complex) const {
  if (work.count == 0 || work.volume == 0) return "empty";
  if (const Verdict given = overruled.load(std::memory_order_relaxed); given != Verdict::none)
    return given == Verdict::serve ? nullptr : "overruled";
  if (work.count == 1 && (!gpu || work.volume <= kSmallVolume)) return "one matrix";
  const Shortest& least = work.tall ? tall : (work.thin ? thin : (is_complex ? complex : real));
  std::size_t place = 0;
  std::int64_t order = 2;
  while (place < least.size() && double(order * order * order) < work.volume) ++place, order *= 2;
  if (place == least.size() || least[place] == 0) return "no gain at this size";
  if (work.longest > (work.tall ? order : kMostOblong * order)) return "too oblong";
  return work.count < least[place] ? "too few matrices" : nullptr;
}

std::span<const Rule> rules() { return kRules; }

const Rule* find_rule(std::string_view name, bool gpu) {
  const auto* found = std::ranges::find_if(kRules, [&](const Rule& x) { return x.name == name && x.gpu == gpu; });
  return found == std::end(kRules) ? nullptr : found;
}

// The threads of each pool spin for some milliseconds after their work, on the cores that the other pool then wants.
// Only a call that saves far more than that can afford it.
int threads_beside_another_pool(const Work& work) {
  constexpr double kLeastEntries = 0x1p21;
  const double order = std::cbrt(work.volume);
  return double(work.count) * order * order < kLeastEntries ? 1 : 0;
}

void overrule(std::optional<bool> serve) {
  overruled = !serve ? Verdict::none : (*serve ? Verdict::serve : Verdict::leave);
}

}  // namespace shoal::python::patch
