// Compares builds of the GEMM in wide_gemm.cu with each other and with cuBLAS.
//
//   time-wide-gemm NAME=CUBIN...
//
// The inputs are small integers, so every sum is exact and its order cannot matter. Exits 1 unless
// all results equal cuBLAS's.

#include "timing.cuh"
#include "wide_gemm.cuh"

#include <cuda_fp16.h>

using namespace wide_gemm;

namespace {

using Matrix = std::vector<__half>;

// cuBLAS is opened at run time, so that this builds without it.
class Cublas {
public:
  Cublas() {
    for (const char *name : {"libcublas.so.13", "libcublas.so.12", "libcublas.so"})
      if (!library)
        library = dlopen(name, RTLD_NOW);
    if (!library)
      fail("found no cuBLAS; put its directory in LD_LIBRARY_PATH");
    call("cublasCreate_v2", &handle);
  }

  // cuBLAS stores by columns, so it is asked for the transposed product.
  void multiply(const __half *a, const __half *b, __half *d) const {
    constexpr int as_it_is = 0, compute_f32 = 68, default_algorithm = -1;
    const float one = 1, zero = 0;
    call("cublasGemmEx", handle, as_it_is, as_it_is, n, m, k, &one, b, CUDA_R_16F, n, a, CUDA_R_16F,
         k, &zero, d, CUDA_R_16F, n, compute_f32, default_algorithm);
  }

private:
  template <typename... Arguments> void call(const char *name, Arguments... arguments) const {
    auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
    if (!function)
      fail(std::string("cuBLAS has no ") + name);
    if (int status = function(arguments...))
      fail(std::string(name) + " failed with status " + std::to_string(status));
  }

  void *library = nullptr, *handle = nullptr;
};

Matrix small_integers(int rows, int columns, std::mt19937 &random) {
  const __half choices[] = {-2.0f, -1.0f, 0.0f, 1.0f, 2.0f};
  Matrix matrix(size_t(rows) * columns);
  for (__half &element : matrix)
    element = choices[random() % std::size(choices)];
  return matrix;
}

CUtensorMap make_map(__half *matrix, cuuint64_t rows, cuuint64_t columns, cuuint32_t box_rows) {
  CUtensorMap map;
  const cuuint64_t sizes[] = {columns, rows}, row_bytes = columns * sizeof(__half);
  const cuuint32_t box[] = {box_columns, box_rows}, element_strides[] = {1, 1};
  check(DRIVER(cuTensorMapEncodeTiled)(
            &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, &row_bytes, box,
            element_strides, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
            CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "making a tensor map");
  return map;
}

// The block is as large as the cubin's launch bound.
std::function<void()> load_gemm(const std::string &path, Parameters &parameters, int sm_count) {
  unsigned ctas = sm_count / cluster_size * cluster_size;
  Launch launch{ctas, 0, cluster_size, shared_bytes, &parameters, sizeof parameters};
  CUfunction kernel = load_kernel(path, launch);
  int threads;
  check(DRIVER(cuFuncGetAttribute)(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel),
        "reading the launch bound of " + path);
  launch.block = threads;
  return [=] { launch_kernel(kernel, launch); };
}

// The output starts as NaNs, which equal nothing, so a kernel must write every element.
void compute(const Variant &variant, __half *output, Matrix &result) {
  check(cudaMemset(output, 0xff, bytes_of(result)), "clearing the output");
  run_into(variant, output, result);
}

bool are_equal(const Matrix &left, const Matrix &right) {
  return std::equal(left.begin(), left.end(), right.begin(),
                    [](__half_raw x, __half_raw y) { return x.x == y.x && x.x != 0xffff; });
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 2)
    fail("usage: time-wide-gemm NAME=CUBIN...");
  std::vector<Variant> variants;
  for (int i = 1; i < argc; i++)
    variants.push_back(parse_variant(argv[i]));

  cudaDeviceProp device = open_device();
  std::printf("%s, f16 GEMM %dx%dx%d, tile %dx%dx%d, median of %d rounds of %d launches\n",
              device.name, m, n, k, tile_m, tile_n, tile_k, rounds, launches_a_round);
  std::fflush(stdout);

  std::mt19937 random;
  Matrix expected(size_t(m) * n), result(expected.size());
  __half *a = copy_to_device(small_integers(m, k, random));
  __half *b = copy_to_device(small_integers(k, n, random));
  __half *d = copy_to_device(result);
  Parameters parameters{make_map(a, m, k, a_box_rows), make_map(b, k, n, b_box_rows),
                        make_map(d, m, n, d_box_rows)};
  for (Variant &variant : variants)
    variant.launch = load_gemm(variant.path, parameters, device.multiProcessorCount);
  Cublas cublas;
  variants.push_back({"cuBLAS", "", [&] { cublas.multiply(a, b, d); }});

  compute(variants.back(), d, expected);
  for (Variant &variant : variants) {
    compute(variant, d, result);
    variant.same_bits = are_equal(result, expected);
  }

  time_variants(variants);
  print_gemm_table(variants, m, n, k);
  return all_same(variants) ? 0 : 1;
}
