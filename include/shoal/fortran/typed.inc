! All routines for the type ELEMENT, whose parts have the kind PART.

module SPECTRA
#include "spectra.inc"
end module

module FACTORS
#include "factors.inc"
end module

#define SIDES :, :, :
#define EACH_SIDE :, :
module SOLVES
#include "solves.inc"
end module
#undef SIDES
#undef EACH_SIDE

#define SIDES :, :
#define EACH_SIDE :
module VECTOR_SOLVES
#include "solves.inc"
end module
#undef SIDES
#undef EACH_SIDE

module ALL
  use SPECTRA
  use FACTORS
  use SOLVES
  use VECTOR_SOLVES
end module

#undef PART
#undef ELEMENT
#undef IS_REAL
#undef SPECTRA
#undef FACTORS
#undef SOLVES
#undef VECTOR_SOLVES
#undef ALL
