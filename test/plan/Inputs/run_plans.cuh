// Launches planned kernels, and compares every thread's result with the host's.
#pragma once

#include "work.cuh"

#include <cstdio>
#include <vector>

struct Plan {
  const char *roles;
  int ctas, entry;
  void (*kernel)(unsigned *, int);
  std::vector<unsigned (*)(unsigned, int)> work_of_warpgroup;
};

// Returns null, or what is wrong.
inline const char *run_plan(const Plan &plan) {
  const int blocks = 1024, rounds = 50, threads = 128 * int(plan.work_of_warpgroup.size());
  std::vector<unsigned> results(blocks * threads);
  const size_t bytes = results.size() * sizeof(unsigned);
  cudaFuncAttributes attributes;
  int resident;
  unsigned *out;
  if (cudaFuncGetAttributes(&attributes, plan.kernel) ||
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, plan.kernel, threads, 0) ||
      cudaMalloc(&out, bytes) || cudaMemset(out, 0, bytes))
    return cudaGetErrorString(cudaGetLastError());
  // A smaller pool than was planned could hang, so this comes before the launch.
  if (attributes.numRegs != plan.entry || resident < plan.ctas)
    return "the entry count or the occupancy differs";
  plan.kernel<<<blocks, threads>>>(out, rounds);
  if (cudaPeekAtLastError() || cudaMemcpy(results.data(), out, bytes, cudaMemcpyDeviceToHost) ||
      cudaFree(out))
    return cudaGetErrorString(cudaGetLastError());
  for (int thread = 0; thread < threads; thread++) {
    const unsigned expected = plan.work_of_warpgroup[thread / 128](thread, rounds);
    for (int block = 0; block < blocks; block++)
      if (results[block * threads + thread] != expected)
        return "a result differs";
  }
  return nullptr;
}

inline int run_plans(const std::vector<Plan> &plans) {
  size_t right = 0;
  for (const Plan &plan : plans) {
    const char *fault = run_plan(plan);
    std::printf("%s, %d an SM: %s%s\n", plan.roles, plan.ctas, fault ? "WRONG: " : "right",
                fault ? fault : "");
    std::fflush(stdout);
    right += !fault;
  }
  std::printf("%zu of %zu plans ran right\n", right, plans.size());
  return right != plans.size();
}
