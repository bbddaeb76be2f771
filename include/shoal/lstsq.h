#ifndef SHOAL_LSTSQ_H
#define SHOAL_LSTSQ_H
#endif
