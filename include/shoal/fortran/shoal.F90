! The Fortran 2008 module `shoal`, over the C ABI. The C headers state what each routine computes.
!
! Matrices are a(m, n, batch), vectors w(n, batch) and numbers d(batch), with any strides. The module takes only the
! addresses of the elements, so the arrays may lie in a GPU's memory. The kinds are those of iso_c_binding.
!
! A module file serves only the compiler that made it, so this source is what Shoal installs.

#include "core.inc"

#define ELEMENT integer(c_int32_t)
#define DTYPE 5
module shoal_arrays_int32
#include "arrays.inc"
end module
#undef ELEMENT
#undef DTYPE

#define ELEMENT real(c_float)
#define DTYPE 1
module shoal_arrays_float32
#include "arrays.inc"
end module
#undef ELEMENT
#undef DTYPE

#define ELEMENT real(c_double)
#define DTYPE 2
module shoal_arrays_float64
#include "arrays.inc"
end module
#undef ELEMENT
#undef DTYPE

#define ELEMENT complex(c_float)
#define DTYPE 3
module shoal_arrays_complex64
#include "arrays.inc"
end module
#undef ELEMENT
#undef DTYPE

#define ELEMENT complex(c_double)
#define DTYPE 4
module shoal_arrays_complex128
#include "arrays.inc"
end module
#undef ELEMENT
#undef DTYPE

#include "entries.inc"

! Each of the following modules adds its specific routines, for the type ELEMENT with parts of the kind PART, to the
! same generic names. No macro makes their names, since CMake's Makefiles read those without the preprocessor.

#define PART c_float
#define ELEMENT real(PART)
#define IS_REAL
module shoal_spectra_float32
#include "spectra.inc"
end module
module shoal_factors_float32
#include "factors.inc"
end module
module shoal_solves_float32
#include "solves.inc"
end module
module shoal_vector_solves_float32
#define ONE_SIDE
#include "solves.inc"
end module
#undef PART
#undef ELEMENT
#undef IS_REAL

#define PART c_double
#define ELEMENT real(PART)
#define IS_REAL
module shoal_spectra_float64
#include "spectra.inc"
end module
module shoal_factors_float64
#include "factors.inc"
end module
module shoal_solves_float64
#include "solves.inc"
end module
module shoal_vector_solves_float64
#define ONE_SIDE
#include "solves.inc"
end module
#undef PART
#undef ELEMENT
#undef IS_REAL

#define PART c_float
#define ELEMENT complex(PART)
module shoal_spectra_complex64
#include "spectra.inc"
end module
module shoal_factors_complex64
#include "factors.inc"
end module
module shoal_solves_complex64
#include "solves.inc"
end module
module shoal_vector_solves_complex64
#define ONE_SIDE
#include "solves.inc"
end module
#undef PART
#undef ELEMENT

#define PART c_double
#define ELEMENT complex(PART)
module shoal_spectra_complex128
#include "spectra.inc"
end module
module shoal_factors_complex128
#include "factors.inc"
end module
module shoal_solves_complex128
#include "solves.inc"
end module
module shoal_vector_solves_complex128
#define ONE_SIDE
#include "solves.inc"
end module
#undef PART
#undef ELEMENT

module shoal
  use shoal_core, only: shoal_context, shoal_context_create_cpu, shoal_context_create_gpu, shoal_context_destroy, &
    shoal_context_set_stream, shoal_context_set_threads, shoal_context_set_scratch_cap, shoal_context_wait, &
    shoal_context_handle, shoal_gpu_count, shoal_version
  use shoal_constants
  use shoal_spectra_float32
  use shoal_factors_float32
  use shoal_solves_float32
  use shoal_vector_solves_float32
  use shoal_spectra_float64
  use shoal_factors_float64
  use shoal_solves_float64
  use shoal_vector_solves_float64
  use shoal_spectra_complex64
  use shoal_factors_complex64
  use shoal_solves_complex64
  use shoal_vector_solves_complex64
  use shoal_spectra_complex128
  use shoal_factors_complex128
  use shoal_solves_complex128
  use shoal_vector_solves_complex128
end module
