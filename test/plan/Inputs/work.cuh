// Work that keeps Count values live through a loop, and gives the same result on the host.
#pragma once

template <int Count> __host__ __device__ __forceinline__ unsigned work(unsigned seed, int rounds) {
  unsigned values[Count], sum = 0;
#pragma unroll
  for (int i = 0; i < Count; i++)
    values[i] = seed * (2 * i + 1) + i;
#pragma unroll 1
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int i = 0; i < Count; i++)
      values[i] = values[i] * 0x9e3779b9U + (values[(i + 1) % Count] >> 3);
  }
#pragma unroll
  for (int i = 0; i < Count; i++)
    sum = sum * 31 + values[i];
  return sum;
}

__device__ __forceinline__ void store(unsigned *out, unsigned value) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}
