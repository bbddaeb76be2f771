/* Shoal's C ABI: batched dense linear algebra. shoal/core.h states what all operations have in common. */
#ifndef SHOAL_SHOAL_H
#define SHOAL_SHOAL_H

#include "shoal/cholesky.h"
#include "shoal/core.h"
#include "shoal/eig.h"
#include "shoal/eigh.h"
#include "shoal/eigh_generalized.h"
#include "shoal/expm.h"
#include "shoal/gradients.h"
#include "shoal/hermitian_functions.h"
#include "shoal/ieee.h"
#include "shoal/ldl.h"
#include "shoal/lstsq.h"
#include "shoal/lu.h"
#include "shoal/multiply.h"
#include "shoal/pivoted_qr.h"
#include "shoal/qr.h"
#include "shoal/solve_triangular.h"
#include "shoal/svd.h"
#include "shoal/wait.h"

#endif
