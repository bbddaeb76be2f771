#include "shoal/eigh_generalized.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_eigh_generalized_options;
const bool added = [] {
  const std::vector<Field<Options>> fields = {{"upper", &Options::upper},   {"precision", &Options::precision},
                                              {"method", &Options::method}, {"max_sweeps", &Options::max_sweeps},
                                              {"tol", &Options::tol},       {"unsorted", &Options::unsorted},
                                              {"first", &Options::first},   {"itype", &Options::itype}};
  return add("eigh_generalized", shoal_eigh_generalized, fields) && add("eigh_factored", shoal_eigh_factored, fields);
}();

}  // namespace
}  // namespace shoal::python
