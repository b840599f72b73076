// Runs the GEMM that CuTe DSL exported, through the DSL's own loader and launcher.
// The operands are small integers, so the product is exact.
#include "gemm.h"

#include <cstdio>
#include <cstdlib>
#include <vector>

static void require(int status, const char *step) {
  if (status != 0) {
    std::fprintf(stderr, "%s failed with %d\n", step, status);
    std::exit(2);
  }
}

template <typename T> static void *upload(const std::vector<T> &values) {
  void *memory;
  size_t size = values.size() * sizeof(T);
  require(cudaMalloc(&memory, size), "cudaMalloc");
  require(cudaMemcpy(memory, values.data(), size, cudaMemcpyHostToDevice), "cudaMemcpy");
  return memory;
}

static std::vector<__half> operand(int size) {
  std::vector<__half> values(size);
  for (__half &value : values)
    value = float(std::rand() % 17 - 8);
  return values;
}

int main() {
  std::vector<__half> a = operand(GEMM_M * GEMM_K), b = operand(GEMM_K * GEMM_N);
  std::vector<float> c(GEMM_M * GEMM_N, 0.5f);
  void *product = upload(c);

  gemm_Kernel_Module_t module;
  gemm_Kernel_Module_Load(&module);
  require(cute_dsl_gemm_wrapper(&module, upload(a), upload(b), product), "the launch");
  require(cudaDeviceSynchronize(), "the kernel");
  require(cudaMemcpy(c.data(), product, c.size() * sizeof(float), cudaMemcpyDeviceToHost), "copy");

  size_t exact = 0;
  for (int row = 0; row < GEMM_M; row++)
    for (int column = 0; column < GEMM_N; column++) {
      float sum = 0;
      for (int k = 0; k < GEMM_K; k++)
        sum += float(a[row * GEMM_K + k]) * float(b[k * GEMM_N + column]);
      exact += sum == c[row * GEMM_N + column];
    }
  std::printf("%zu of %zu results are exact\n", exact, c.size());
  return exact != c.size();
}
