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

}  // namespace
}  // namespace shoal::python
