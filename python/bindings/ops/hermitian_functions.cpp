#include "shoal/hermitian_functions.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_hermitian_function_options;
const bool added = add<Options>("hermitian_function", shoal_hermitian_function,
                                {{"function", &Options::function},
                                 {"upper", &Options::upper},
                                 {"precision", &Options::precision},
                                 {"use_floor", &Options::use_floor},
                                 {"floor", &Options::floor},
                                 {"power", &Options::power}});

}  // namespace
}  // namespace shoal::python
