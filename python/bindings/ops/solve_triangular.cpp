#include "shoal/solve_triangular.h"

#include "entry.hpp"

namespace shoal::python {
namespace {

using Options = shoal_solve_triangular_options;
const bool added = add<Options>("solve_triangular", shoal_solve_triangular,
                                {{"upper", &Options::upper},
                                 {"right", &Options::right},
                                 {"transpose", &Options::transpose},
                                 {"adjoint", &Options::adjoint},
                                 {"unit_diagonal", &Options::unit_diagonal}});

}  // namespace
}  // namespace shoal::python
