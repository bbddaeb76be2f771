// The smallest products of the double-precision tensor cores, in the registers of one warp.
#pragma once

#include "gpu/portability.hpp"
#include "gpu/result.hpp"

namespace shoal::impl::gpu {

// Whether the card has them at full speed, as those of compute capability 8.0, 9.0 and 10.0 do.
inline bool has_fast_double_fragments([[maybe_unused]] const Context& context) {
#if defined(SHOAL_GPU_HIP) || defined(SHOAL_GPU_EMULATED)
  return false;
#else
  int major = 0, minor = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, context.device->ordinal),
        "asking about the GPU");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, context.device->ordinal),
        "asking about the GPU");
  return major >= 8 && major <= 10 && minor == 0;
#endif
}

// C += A B for an 8 x 4 and a 4 x 8 matrix. Lane 4 g + t has A(g, t), B(t, g), C(g, 2 t) and C(g, 2 t + 1).
SHOAL_DEVICE void add_fragment_product(double& c0, double& c1, double a, double b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+d"(c0), "+d"(c1)
      : "d"(a), "d"(b));
#else
  for (int k = 0, first = lane_index() % 4 * 8; k < 4; ++k) {
    const double x = shuffle(a, k, 4);
    c0 += x * shuffle(b, first + k), c1 += x * shuffle(b, first + 4 + k);
  }
#endif
}

SHOAL_DEVICE void add_fragment_product(Complex<double>& c0, Complex<double>& c1, Complex<double> a, Complex<double> b) {
  add_fragment_product(c0.re, c1.re, a.re, b.re), add_fragment_product(c0.im, c1.im, a.re, b.im);
  add_fragment_product(c0.re, c1.re, -a.im, b.im), add_fragment_product(c0.im, c1.im, a.im, b.re);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
// Two 8 x 8 products of depth 4 that share their right factor: (c0, c1) += y0 x and (c2, c3) += y1 x.
SHOAL_DEVICE void add_fragments(double& c0, double& c1, double& c2, double& c3, double y0, double y1, double x) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
      : "d"(y0), "d"(y1), "d"(x));
#else
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
      : "+&d"(c0), "+&d"(c1), "+&d"(c2), "+&d"(c3)
      : "d"(y0), "d"(y1), "d"(x));
#endif
}
SHOAL_DEVICE void add_fragments(Complex<double>& c0, Complex<double>& c1, Complex<double>& c2, Complex<double>& c3,
                                Complex<double> y0, Complex<double> y1, Complex<double> x) {
  add_fragments(c0.re, c1.re, c2.re, c3.re, y0.re, y1.re, x.re);
  add_fragments(c0.im, c1.im, c2.im, c3.im, y0.im, y1.im, x.re);
  add_fragments(c0.re, c1.re, c2.re, c3.re, y0.im, y1.im, -x.im);
  add_fragments(c0.im, c1.im, c2.im, c3.im, y0.re, y1.re, x.im);
}
#endif

}  // namespace shoal::impl::gpu
