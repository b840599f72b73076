// Compares builds of the GEMM in cutlass_gemm.cuh: the same bits, and at what speed.
//
//   time-gemm MxNxK NAME=CUBIN...
//
// The first cubin is the baseline, and is itself checked against sums made on the host. All must
// have been compiled with this program's TILE_M and TILE_N. Exits 1 if a result is wrong.

#include "cutlass_gemm.cuh"
#include "timing.cuh"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

namespace {

using gemm::Half;
using gemm::Kernel;
using Matrix = std::vector<Half>;

constexpr int sampled_elements = 4096;

// A is m x k, B is n x k and D is m x n, all by rows. D is A times the transpose of B.
struct Shape {
  int m, n, k;
};

[[noreturn]] void usage() {
  fail("usage: time-gemm MxNxK NAME=CUBIN...");
}

Shape parse_shape(const char *text) {
  Shape shape;
  char extra;
  if (std::sscanf(text, "%dx%dx%d%c", &shape.m, &shape.n, &shape.k, &extra) != 3 ||
      std::min({shape.m, shape.n, shape.k}) <= 0)
    usage();
  return shape;
}

Matrix random_matrix(int rows, int columns, std::mt19937 &random) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  Matrix matrix(size_t(rows) * columns);
  for (Half &element : matrix)
    element = Half(uniform(random));
  return matrix;
}

Kernel::Params make_params(Shape shape, const Half *a, const Half *b, Half *d, int sm_count) {
  auto by_rows = [](int columns) {
    return cute::make_stride(int64_t(columns), cute::_1{}, int64_t(0));
  };
  Kernel::Arguments arguments{};
  arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
  arguments.problem_shape = {shape.m, shape.n, shape.k, 1};
  arguments.mainloop.ptr_A = a;
  arguments.mainloop.dA = by_rows(shape.k);
  arguments.mainloop.ptr_B = b;
  arguments.mainloop.dB = by_rows(shape.k);
  arguments.epilogue.thread.alpha = 1;
  arguments.epilogue.thread.beta = 0;
  arguments.epilogue.dC = by_rows(shape.n);
  arguments.epilogue.ptr_D = d;
  arguments.epilogue.dD = by_rows(shape.n);
  arguments.hw_info.sm_count = sm_count;
  if (!Kernel::can_implement(arguments) || Kernel::get_workspace_size(arguments) != 0)
    fail("the kernel cannot run this shape; N and K must be multiples of 8");
  return Kernel::to_underlying_arguments(arguments, nullptr);
}

Launch make_launch(Kernel::Params &params) {
  gemm::Cluster cluster;
  return {Kernel::get_grid_shape(params),
          Kernel::get_block_shape(),
          dim3(cute::size<0>(cluster), cute::size<1>(cluster), cute::size<2>(cluster)),
          Kernel::SharedStorageSize,
          &params,
          sizeof params};
}

// The output starts as NaNs, so that a kernel cannot pass on what the one before it wrote.
void compute(const Variant &variant, Half *output, Matrix &result) {
  check(cudaMemset(output, 0xff, bytes_of(result)), "clearing the output");
  run_into(variant, output, result);
}

bool is_product(Shape shape, const Matrix &a, const Matrix &b, const Matrix &d) {
  if (std::any_of(d.begin(), d.end(), [](Half element) { return std::isnan(float(element)); })) {
    std::printf("the baseline left elements unwritten\n");
    return false;
  }
  std::mt19937 random;
  for (int sample = 0; sample < sampled_elements; sample++) {
    size_t row = random() % shape.m, column = random() % shape.n;
    double expected = 0, magnitude = 0;
    for (int i = 0; i < shape.k; i++) {
      double term = double(float(a[row * shape.k + i])) * float(b[column * shape.k + i]);
      expected += term;
      magnitude += std::abs(term);
    }
    // Rounding the result to f16, plus the error of summing in f32.
    double tolerance = std::abs(expected) / 1024 + magnitude * 1e-5;
    double actual = float(d[row * shape.n + column]);
    if (std::abs(actual - expected) > tolerance) {
      std::printf("the baseline has %g at (%zu, %zu), and the product has %g\n", actual, row,
                  column, expected);
      return false;
    }
  }
  return true;
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 3)
    usage();
  Shape shape = parse_shape(argv[1]);
  std::vector<Variant> variants;
  for (int i = 2; i < argc; i++)
    variants.push_back(parse_variant(argv[i]));

  cudaDeviceProp device = open_device();
  std::printf("%s, f16 GEMM %dx%dx%d, tile %dx%dx64, median of %d rounds of %d launches\n",
              device.name, shape.m, shape.n, shape.k, TILE_M, TILE_N, rounds, launches_a_round);
  std::fflush(stdout);

  std::mt19937 random;
  Matrix a = random_matrix(shape.m, shape.k, random), b = random_matrix(shape.n, shape.k, random);
  Matrix baseline(size_t(shape.m) * shape.n), result(baseline.size());
  Half *output = copy_to_device(result);
  Kernel::Params params =
      make_params(shape, copy_to_device(a), copy_to_device(b), output, device.multiProcessorCount);
  Launch launch = make_launch(params);
  for (Variant &variant : variants)
    variant.launch = [kernel = load_kernel(variant.path, launch), launch] {
      launch_kernel(kernel, launch);
    };

  compute(variants[0], output, baseline);
  if (!is_product(shape, a, b, baseline))
    return 1;
  std::printf("%s agrees with the host on %d sampled elements\n", variants[0].name.c_str(),
              sampled_elements);
  for (Variant &variant : variants) {
    compute(variant, output, result);
    variant.same_bits = std::memcmp(result.data(), baseline.data(), bytes_of(result)) == 0;
  }

  time_variants(variants);
  print_gemm_table(variants, shape.m, shape.n, shape.k);
  return all_same(variants) ? 0 : 1;
}
