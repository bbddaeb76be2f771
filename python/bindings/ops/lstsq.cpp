#include "shoal/lstsq.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_lstsq_options;
const std::vector<Field<Options>> fields = {{"rcond", &Options::rcond}, {"driver", &Options::driver}};
const bool added =
    add<Options>("lstsq", shoal_lstsq, fields) && add<Options>("lstsq_weighted", shoal_lstsq_weighted, fields);

}  // namespace
}  // namespace shoal::python
