// A kernel at 232/232/24 whose consumers keep 200 values and may trap. Its requests come before the
// roles' barrier, so it needs a repair. -DTRAP=STATEMENT spells the trap, which `stops` guards.

#ifndef COUNT
#define COUNT 200
#endif

#define request(text) asm volatile("setmaxnreg." text ";")

extern "C" __attribute__((global, launch_bounds(384, 1))) void k(float *data, volatile int *flag,
                                                                 int steps) {
  constexpr int count = COUNT;
  unsigned thread;
  asm("mov.u32 %0, %%tid.x;" : "=r"(thread));
  if (thread < 256)
    request("inc.sync.aligned.u32 232");
  else
    request("dec.sync.aligned.u32 24");
  asm volatile("bar.sync 0;");

  unsigned role;
  asm volatile("shfl.sync.idx.b32 %0, %1, 0, 31, -1;" : "=r"(role) : "r"(thread / 256));
  if (role == 0) {
    float values[count];
#pragma unroll
    for (int i = 0; i < count; i++)
      values[i] = (data + thread)[i * 256];
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
      int stops = *flag;
      TRAP;
#pragma unroll
      for (int i = 0; i < count; i++)
        values[i] += values[i] * values[(i + 101) % count];
    }
#pragma unroll
    for (int i = 0; i < count; i++)
      (data + thread)[i * 256] = values[i];
  } else {
#pragma unroll 1
    for (int step = 0; step < steps; step++)
      flag[1] = step;
  }
}
