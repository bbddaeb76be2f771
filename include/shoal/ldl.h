#ifndef SHOAL_LDL_H
#define SHOAL_LDL_H
#endif
