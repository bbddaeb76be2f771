#include "shoal/eigh_generalized.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_eigh_generalized_options;
const bool added = add<Options>("eigh_generalized", shoal_eigh_generalized,
                                {{"upper", &Options::upper},
                                 {"precision", &Options::precision},
                                 {"method", &Options::method},
                                 {"max_sweeps", &Options::max_sweeps},
                                 {"tol", &Options::tol},
                                 {"unsorted", &Options::unsorted},
                                 {"first", &Options::first},
                                 {"itype", &Options::itype}});

}  // namespace
}  // namespace shoal::python
