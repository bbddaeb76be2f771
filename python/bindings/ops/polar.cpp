#include "shoal/svd.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Polar = shoal_polar_options;
const bool added_polar = add<Polar>("polar", shoal_polar, {{"precision", &Polar::precision}});

using Rotation = shoal_nearest_rotation_options;
const bool added_rotation =
    add<Rotation>("nearest_rotation", shoal_nearest_rotation, {{"precision", &Rotation::precision}});

}  // namespace
}  // namespace shoal::python
