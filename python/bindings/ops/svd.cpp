#include "shoal/svd.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Svd = shoal_svd_options;
const bool added = add<Svd>("svd", shoal_svd,
                            {{"hermitian", &Svd::hermitian},
                             {"precision", &Svd::precision},
                             {"method", &Svd::method},
                             {"max_sweeps", &Svd::max_sweeps},
                             {"tol", &Svd::tol}});

using Pinv = shoal_pinv_options;
const bool added_pinv = add<Pinv>(
    "pinv", shoal_pinv, {{"hermitian", &Pinv::hermitian}, {"precision", &Pinv::precision}, {"rcond", &Pinv::rcond}});

using Polar = shoal_polar_options;
const bool added_polar = add<Polar>("polar", shoal_polar, {{"precision", &Polar::precision}});

using Rotation = shoal_nearest_rotation_options;
const bool added_rotation =
    add<Rotation>("nearest_rotation", shoal_nearest_rotation, {{"precision", &Rotation::precision}});

}  // namespace
}  // namespace shoal::python
