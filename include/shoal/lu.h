#ifndef SHOAL_LU_H
#define SHOAL_LU_H
#endif
