/* For callers that have no GPU runtime of their own to wait with, such as those in Fortran. */
#ifndef SHOAL_WAIT_H
#define SHOAL_WAIT_H

#include "shoal/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns when all work on the context's stream is done. Calls on the CPU are done when they return. */
SHOAL_API shoal_status shoal_context_wait(shoal_context* context);

#ifdef __cplusplus
}
#endif
#endif
