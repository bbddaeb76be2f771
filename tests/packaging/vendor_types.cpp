// Compiles as C++17, under the host's compiler, nvcc and hipcc, if the headers take each one's complex types.
#if defined(__HIP__)
#include <hip/hip_complex.h>
using Single = hipFloatComplex;
using Double = hipDoubleComplex;
#elif defined(__NVCC__)
#include <cuComplex.h>
using Single = cuComplex;
using Double = cuDoubleComplex;
#else
#include <complex>
using Single = std::complex<float>;
using Double = std::complex<double>;
#endif

#include <shoal/shoal.hpp>

static_assert(shoal::dtype_of<Single>() == SHOAL_COMPLEX64 && shoal::dtype_of<const Double>() == SHOAL_COMPLEX128);
static_assert(std::is_convertible_v<shoal::View<Double>, shoal::View<const std::complex<double>>>);
static_assert(!std::is_convertible_v<shoal::View<const Double>, shoal::View<Double>>);
static_assert(!std::is_convertible_v<shoal::View<Single>, shoal::View<double>>);

template <class T, class Real>
void call(shoal::Context& context, const T* input, T* const* each, T* output, Real* values, std::int32_t* info) {
  const auto a = shoal::column_major(input, 2, 3, 3, 4);
  const auto b = shoal::pointers(each, 2, 3, 3, 3), x = shoal::matrices(output, 2, 3, 3);
  const auto w = shoal::vectors(values, 2, 3);
  shoal::eigh(context, a, w, x, info);
  shoal::svd(context, a, b, w, x.transposed(), info);
  shoal::solve(context, a, b, x, info);
  shoal::eig(context, a, shoal::vectors(output, 2, 3), b, info);
  shoal::eigvals(context, shoal::matrices(values, 2, 3, 3), shoal::vectors(output, 2, 3), info);
  shoal::expm(context, a, x, info);
  shoal::gram(context, a, w, x);
  shoal::lstsq_weighted(context, a, b, w, x, info);
  shoal::powmh(context, a, shoal::scalars(values, 2), x, info);
}

template void call(shoal::Context&, const Single*, Single* const*, Single*, float*, std::int32_t*);
template void call(shoal::Context&, const Double*, Double* const*, Double*, double*, std::int32_t*);
