#ifndef SHOAL_CHOLESKY_H
#define SHOAL_CHOLESKY_H
#endif
