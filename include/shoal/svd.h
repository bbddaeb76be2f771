#ifndef SHOAL_SVD_H
#define SHOAL_SVD_H
#endif
