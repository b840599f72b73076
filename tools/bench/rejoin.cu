// Kernels at 40/232/232 whose consumers keep 200 values in registers. -DKERNEL=NAME picks one.
// With -DREJOIN=1 the roles meet again after their requests, and ptxas holds all of them to 40.
// With -DREJOIN=0 the same work is written with a path for each role.

#include "rejoin.cuh"

using namespace rejoin;

#define DEVICE static __device__ __forceinline__

DEVICE bool is_producer() {
  return __shfl_sync(~0u, threadIdx.x / 128, 0) == 0;
}
DEVICE void release_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
}
DEVICE void acquire_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
}

DEVICE void request_registers(bool producer) {
  if (producer)
    release_registers();
  else
    acquire_registers();
}

template <int count> struct Values {
  float at[count];

  static __device__ float &home(const Parameters &p, int i) {
    return p
        .data[size_t(blockIdx.x) * live_values * threads + threadIdx.x + i * ptrdiff_t(threads)];
  }

  __device__ __forceinline__ void load(const Parameters &p) {
#pragma unroll
    for (int i = 0; i < count; i++)
      at[i] = home(p, i);
  }

  __device__ __forceinline__ void stir(float weight) {
#pragma unroll
    for (int i = 0; i < count; i++)
      at[i] = fmaf(at[(i + count / 2 + 1) % count], weight, at[i]);
  }

  __device__ __forceinline__ void store(const Parameters &p) {
#pragma unroll
    for (int i = 0; i < count; i++)
      home(p, i) = at[i];
  }
};

template <int count> DEVICE void work(const Parameters &p, int steps) {
  Values<count> values;
  values.load(p);
#pragma unroll 1
  for (int step = 0; step < steps; step++)
    values.stir(p.weight);
  values.store(p);
}

// The roles share only a barrier, so it is enough to move the requests past it.
__device__ __forceinline__ void second_dispatch(const Parameters &p) {
  bool producer = is_producer();
  if (REJOIN)
    request_registers(producer);
  __syncthreads();
  if (producer) {
    if (!REJOIN)
      release_registers();
    work<8>(p, p.steps);
  } else {
    if (!REJOIN)
      acquire_registers();
    work<live_values>(p, p.steps);
  }
}

// Every role runs the heavy code, the producer only briefly. Each needs a copy of its own.
__device__ __forceinline__ void shared_work(const Parameters &p) {
  bool producer = is_producer();
  if (REJOIN) {
    request_registers(producer);
    __syncthreads();
    work<live_values>(p, producer ? p.brief_steps : p.steps);
  } else if (producer) {
    release_registers();
    __syncthreads();
    work<live_values>(p, p.brief_steps);
  } else {
    acquire_registers();
    __syncthreads();
    work<live_values>(p, p.steps);
  }
}

// The producer hands the consumers a weight in each round of a loop.
DEVICE void feed(const Parameters &p, bool producer) {
  __shared__ float weights[2][128];
  Values<live_values> values;
  if (!producer)
    values.load(p);
#pragma unroll 1
  for (int step = 0; step < p.steps; step++) {
    if (producer)
      weights[step % 2][threadIdx.x] = p.weight * float((step + threadIdx.x) % 4);
    __syncthreads();
    if (!producer)
      values.stir(weights[step % 2][threadIdx.x % 128]);
  }
  if (!producer)
    values.store(p);
}

// The consumers' values are live across the barrier of a loop that all roles run. This needs
// copies too.
__device__ __forceinline__ void shared_loop(const Parameters &p) {
  bool producer = is_producer();
  if (REJOIN) {
    request_registers(producer);
    feed(p, producer);
  } else if (producer) {
    release_registers();
    feed(p, true);
  } else {
    acquire_registers();
    feed(p, false);
  }
}

extern "C" __global__ void __launch_bounds__(threads, 1) stir(Parameters parameters) {
  KERNEL(parameters);
}
