#include "shoal/hermitian_functions.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_hermitian_function_options;
const bool added = [] {
  const std::vector<Field<Options>> fields = {{"function", &Options::function},
                                              {"upper", &Options::upper},
                                              {"precision", &Options::precision},
                                              {"use_floor", &Options::use_floor},
                                              {"floor", &Options::floor},
                                              {"power", &Options::power},
                                              {"relative_floor", &Options::relative_floor},
                                              {"adjoint", &Options::adjoint}};
  return add("hermitian_function", shoal_hermitian_function_each, fields) &&
         add("hermitian_function_derivative", shoal_hermitian_function_each_derivative, fields);
}();

}  // namespace
}  // namespace shoal::python
