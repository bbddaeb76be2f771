#ifndef SHOAL_QR_H
#define SHOAL_QR_H
#endif
