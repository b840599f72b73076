// PTX text behind the interface that IR has, so that the driver treats both alike.
#ifndef RP_API_PTX_BACKEND_H
#define RP_API_PTX_BACKEND_H

#include "api/backend.h"

extern const rp_backend rp_ptx_backend;

#endif
