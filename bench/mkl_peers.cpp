// MKL's compact routines, which interleave the matrices as Shoal's lanes do. Packing and unpacking count, and go a few
// groups at a time, so that the packed matrices stay in cache.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "harness.hpp"

namespace shoal::bench {
namespace {

constexpr int kColumnMajor = 102, kNoTranspose = 111, kLower = 122, kNonUnit = 131, kLeft = 141;

template <class Result = void, class... Arguments>
Result mkl(const std::string& name, Arguments... arguments) {
  static void* const library = (setenv("MKL_THREADING_LAYER", "SEQUENTIAL", 1), dlopen(SHOAL_MKL, RTLD_NOW));
  static std::map<std::string, void*> found;
  void*& address = found[name];
  if (address == nullptr && library != nullptr) address = dlsym(library, name.c_str());
  if (address == nullptr) throw std::runtime_error("could not load " + name + " from " SHOAL_MKL);
  return reinterpret_cast<Result (*)(Arguments...)>(address)(arguments...);
}

template <class T>
void time_compact(const std::string& operation, Run& run) {
  const std::vector<Buffer>& operands = run.operands();
  const int n = run.n, format = mkl<int>("mkl_get_format_compact"), length = 64 * 16 * n;
  const auto named = [&](const char* routine) {
    return std::string("mkl_") + "sdcz"[run.dtype - SHOAL_FLOAT32] + routine + "_compact";
  };
  const std::string pack = named("gepack"), unpack = named("geunpack"), potrf = named("potrf"), geqrf = named("geqrf"),
                    getrf = named("getrfnp"), trsm = named("trsm"), gemm = named("gemm");
  const int most = std::max(1, 256 / (n * n)) * 16;
  struct alignas(64) Line {
    char bytes[64];
  };
  std::vector<Line> packed[3], work(length * sizeof(T));
  for (auto& room : packed) room.resize(most * n * n * sizeof(T) / sizeof(Line) + 1);
  void *a = packed[0].data(), *b = packed[1].data(), *c = packed[2].data();
  const Buffer result = run.empty(run.dtype, n, n), tau = run.empty(run.dtype, n);
  const auto first_input = run.pointers(operands[0]), second_input = run.pointers(operands[1]),
             results = run.pointers(result), taus = run.pointers(tau);
  const T one = 1, zero = 0;
  const auto scalar = [](const T& x) {
    if constexpr (std::is_floating_point_v<T>) {
      return x;
    } else {
      return &x;
    }
  };

  const auto step = [&](Index first, int count) {
    const auto read = [&](const std::shared_ptr<void>& table, void* to) {
      mkl(pack, kColumnMajor, n, n, static_cast<T**>(table.get()) + first, n, to, n, format, count);
    };
    const auto write = [&](const std::shared_ptr<void>& table, void* from, int cols) {
      mkl(unpack, kColumnMajor, n, cols, static_cast<T**>(table.get()) + first, n, from, n, format, count);
    };
    int info = 0;
    read(first_input, a);
    if (operation == "cholesky") mkl(potrf, kColumnMajor, kLower, n, a, n, &info, format, count);
    if (operation == "lu_factor") mkl(getrf, kColumnMajor, n, n, a, n, &info, format, count);
    if (operation == "geqrf")
      mkl(geqrf, kColumnMajor, n, n, a, n, b, work.data(), length, &info, format, count), write(taus, b, 1);
    if (operation != "matmul" && operation != "solve_triangular") return write(results, a, n);
    read(second_input, b);
    if (operation == "matmul") {
      mkl(gemm, kColumnMajor, kNoTranspose, kNoTranspose, n, n, n, scalar(one), a, n, b, n, scalar(zero), c, n, format,
          count);
    } else {
      mkl(trsm, kColumnMajor, kLeft, kLower, kNoTranspose, kNonUnit, n, n, scalar(one), a, n, b, n, format, count);
    }
    write(results, operation == "matmul" ? c : b, n);
  };
  const auto all = [&] {
    for (Index first = 0; first < run.batch; first += most) step(first, int(std::min<Index>(most, run.batch - first)));
  };
  run.time_peer("MKL_compact", run.batch, [] {}, all, operation != "lu_factor");  // its LU does not pivot
}

}  // namespace

void time_compact_peer(const std::string& operation, Run& run) {
  if (*SHOAL_MKL == 0) return;  // there is none for Arm
  for (const char* served : {"cholesky", "lu_factor", "geqrf", "solve_triangular", "matmul"})
    if (operation == served && run.n <= 128) with_type(run.dtype, [&]<class T>() { time_compact<T>(operation, run); });
}

}  // namespace shoal::bench
