// Loading a kernel from a cubin, and launching it, through the CUDA driver API.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

[[noreturn]] inline void fail(const std::string &message) {
  std::fflush(stdout);
  std::fprintf(stderr, "error: %s\n", message.c_str());
  std::exit(2);
}

// The driver is opened at run time, so that a machine with no driver and no stub can link this.
inline void *driver_symbol(const char *name) {
  static void *library = dlopen("libcuda.so.1", RTLD_NOW);
  void *symbol = library ? dlsym(library, name) : nullptr;
  if (!symbol)
    fail(std::string("found no CUDA driver with ") + name);
  return symbol;
}

// Only for functions that cuda.h does not rename to a _v2.
#define DRIVER(function) reinterpret_cast<decltype(&function)>(driver_symbol(#function))

inline void check(cudaError_t status, const std::string &action) {
  if (status != cudaSuccess)
    fail(action + ": " + cudaGetErrorString(status));
}

inline void check(CUresult status, const std::string &action) {
  if (status == CUDA_SUCCESS)
    return;
  const char *text = nullptr;
  DRIVER(cuGetErrorString)(status, &text);
  fail(action + ": " + (text ? text : "unknown error"));
}

struct Launch {
  dim3 grid, block, cluster;
  unsigned shared_bytes;
  void *parameter;
  size_t parameter_bytes;
};

// Loads a cubin's only kernel into the current context, ready for this launch.
inline CUfunction load_kernel(const std::string &path, const Launch &launch) {
  CUmodule module;
  check(DRIVER(cuModuleLoad)(&module, path.c_str()), "loading " + path);
  unsigned count = 0;
  check(DRIVER(cuModuleGetFunctionCount)(&count, module), "counting the kernels of " + path);
  if (count != 1)
    fail(path + " has " + std::to_string(count) + " kernels, and one is needed");

  CUfunction kernel;
  check(DRIVER(cuModuleEnumerateFunctions)(&kernel, 1, module), "listing the kernels of " + path);
  check(DRIVER(cuFuncLoad)(kernel), "loading the kernel of " + path);

  size_t offset = 0, bytes = 0;
  check(DRIVER(cuFuncGetParamInfo)(kernel, 0, &offset, &bytes), "reading the parameter of " + path);
  if (bytes != launch.parameter_bytes)
    fail(path + " takes " + std::to_string(bytes) + " bytes of parameters, and this program has " +
         std::to_string(launch.parameter_bytes));

  check(DRIVER(cuFuncSetAttribute)(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                   static_cast<int>(launch.shared_bytes)),
        "reserving shared memory for " + path);
  return kernel;
}

// Launches on the default stream.
inline void launch_kernel(CUfunction kernel, const Launch &launch) {
  CUlaunchAttribute cluster{};
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster.value.clusterDim = {launch.cluster.x, launch.cluster.y, launch.cluster.z};

  CUlaunchConfig config{};
  config.gridDimX = launch.grid.x;
  config.gridDimY = launch.grid.y;
  config.gridDimZ = launch.grid.z;
  config.blockDimX = launch.block.x;
  config.blockDimY = launch.block.y;
  config.blockDimZ = launch.block.z;
  config.sharedMemBytes = launch.shared_bytes;
  config.attrs = &cluster;
  config.numAttrs = 1;

  void *parameters[] = {launch.parameter};
  check(DRIVER(cuLaunchKernelEx)(&config, kernel, parameters, nullptr), "launching");
}
