#include "ops/lu/team_kernel.hpp"

template struct shoal::impl::LuTeams<shoal::impl::Complex<double>>;
