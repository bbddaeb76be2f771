// libshoal_hipsolver: the entry points of hipSOLVER.
#include "entry.hpp"
#include "jacobi_settings.hpp"

namespace shoal::dropin {

const Identity kIdentity = {"libshoal_hipsolver", "SHOAL_HIPSOLVER_LOG", "SHOAL_HIPSOLVER_SERVE"};

namespace {

constexpr Vendor kHipsolver = {
    .name = "hipSOLVER",
    .files = {"libhipsolver.so.0", "libhipsolver.so.1"},
    .statuses =
        {.out_of_memory = 2, .invalid_value = 3, .execution_failed = 5, .internal_error = 6, .not_supported = 7},
    .get_stream = "hipsolverGetStream",
    .modes = {.lower = 122, .upper = 121, .values_only = 201, .vectors = 202, .first_itype = 211},
    // That is what its queries count on AMD cards, and no fewer bytes are there if a release counts elements.
    .lwork_counts_bytes = true,
    .jacobi_fails_with_one = true,
};

}  // namespace

#include "amd_routines.inc"

}  // namespace shoal::dropin
