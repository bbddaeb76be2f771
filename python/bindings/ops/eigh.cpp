#include "shoal/eigh.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_eigh_options;
const bool added = add<Options>("eigh", shoal_eigh,
                                {{"upper", &Options::upper},
                                 {"precision", &Options::precision},
                                 {"method", &Options::method},
                                 {"max_sweeps", &Options::max_sweeps},
                                 {"tol", &Options::tol},
                                 {"unsorted", &Options::unsorted},
                                 {"first", &Options::first}});

}  // namespace
}  // namespace shoal::python
