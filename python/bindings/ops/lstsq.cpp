#include "shoal/lstsq.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_lstsq_options;
const bool added = add<Options>("lstsq", shoal_lstsq, {{"rcond", &Options::rcond}, {"driver", &Options::driver}});

}  // namespace
}  // namespace shoal::python
