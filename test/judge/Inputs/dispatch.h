// The many ways in which a kernel can send each warp to its role.
#ifndef JUDGE_DISPATCH_H
#define JUDGE_DISPATCH_H

#include "plan.h"

value thread_index(dice *d, const plan *p);
value warp_index(dice *d, const plan *p);
value is_in_role(dice *d, const plan *p, int role);
// Writes `arm` once for each role, and goes on after them all.
void dispatch(dice *d, const plan *p, void (*arm)(int role));

#endif
