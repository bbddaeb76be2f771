// Shoal for C++20: a thin typed layer over shoal/shoal.h.
#pragma once

#include "shoal/cholesky.hpp"
#include "shoal/core.hpp"
#include "shoal/eig.hpp"
#include "shoal/eigh.hpp"
#include "shoal/eigh_generalized.hpp"
#include "shoal/expm.hpp"
#include "shoal/gradients.hpp"
#include "shoal/hermitian_functions.hpp"
#include "shoal/ldl.hpp"
#include "shoal/lstsq.hpp"
#include "shoal/lu.hpp"
#include "shoal/multiply.hpp"
#include "shoal/pivoted_qr.hpp"
#include "shoal/qr.hpp"
#include "shoal/solve_triangular.hpp"
#include "shoal/svd.hpp"
