#include "shoal/qr.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

const bool added =
    add<shoal_qr_options>("qr", shoal_qr) && add<shoal_geqrf_options>("geqrf", shoal_geqrf) &&
    add<shoal_householder_product_options>("householder_product", shoal_householder_product) &&
    add<shoal_ormqr_options>("ormqr", shoal_ormqr,
                             {{"right", &shoal_ormqr_options::right}, {"adjoint", &shoal_ormqr_options::adjoint}});

}  // namespace
}  // namespace shoal::python
