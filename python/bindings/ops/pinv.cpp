#include "shoal/svd.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Pinv = shoal_pinv_options;
const bool added = add<Pinv>(
    "pinv", shoal_pinv, {{"hermitian", &Pinv::hermitian}, {"precision", &Pinv::precision}, {"rcond", &Pinv::rcond}});

}  // namespace
}  // namespace shoal::python
