// Compares builds of the GEMM in cutlass_gemm.cuh: the same bits, and at what speed.
//
//   time-gemm MxNxK NAME=CUBIN...
//
// The first cubin is the baseline, and is itself checked against sums made on the host. All must
// have been compiled with this program's TILE_M and TILE_N. Exits 1 if a result is wrong.

#include "cutlass_gemm.cuh"
#include "driver.cuh"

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
constexpr int rounds = 30;
constexpr int launches_a_round = 10;

// A is m x k, B is n x k and D is m x n, all by rows. D is A times the transpose of B.
struct Shape {
  int m, n, k;
};

struct Variant {
  std::string name, path;
  CUfunction kernel = nullptr;
  bool same_bits = true;
  std::vector<double> seconds{};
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

Variant parse_variant(const std::string &text) {
  size_t equals = text.find('=');
  if (equals == std::string::npos)
    usage();
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Matrix random_matrix(int rows, int columns, std::mt19937 &random) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  Matrix matrix(size_t(rows) * columns);
  for (Half &element : matrix)
    element = Half(uniform(random));
  return matrix;
}

size_t bytes_of(const Matrix &matrix) {
  return matrix.size() * sizeof(Half);
}

Half *copy_to_device(const Matrix &matrix) {
  Half *copy;
  check(cudaMalloc(&copy, bytes_of(matrix)), "allocating");
  check(cudaMemcpy(copy, matrix.data(), bytes_of(matrix), cudaMemcpyHostToDevice), "copying in");
  return copy;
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
void compute(const Variant &variant, const Launch &launch, Half *output, Matrix &result) {
  check(cudaMemset(output, 0xff, bytes_of(result)), "clearing the output");
  launch_kernel(variant.kernel, launch);
  check(cudaMemcpy(result.data(), output, bytes_of(result), cudaMemcpyDeviceToHost),
        "running " + variant.name);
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

double seconds_a_launch(CUfunction kernel, const Launch &launch) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start), "making an event");
  check(cudaEventCreate(&stop), "making an event");
  // An untimed launch keeps the GPU busy while the timed ones are queued.
  launch_kernel(kernel, launch);
  check(cudaEventRecord(start), "timing");
  for (int i = 0; i < launches_a_round; i++)
    launch_kernel(kernel, launch);
  check(cudaEventRecord(stop), "timing");
  check(cudaEventSynchronize(stop), "timing");
  float milliseconds;
  check(cudaEventElapsedTime(&milliseconds, start, stop), "timing");
  check(cudaEventDestroy(start), "freeing an event");
  check(cudaEventDestroy(stop), "freeing an event");
  return milliseconds * 1e-3 / launches_a_round;
}

// The clock follows the power that the last kernel drew, so the rounds step through every order.
void time_variants(std::vector<Variant> &variants, const Launch &launch) {
  std::vector<Variant *> order;
  for (Variant &variant : variants) {
    order.push_back(&variant);
    seconds_a_launch(variant.kernel, launch);
  }
  for (int round = 0; round < rounds; round++) {
    for (Variant *variant : order)
      variant->seconds.push_back(seconds_a_launch(variant->kernel, launch));
    std::next_permutation(order.begin(), order.end());
  }
  for (Variant &variant : variants)
    std::sort(variant.seconds.begin(), variant.seconds.end());
}

void print_table(Shape shape, const std::vector<Variant> &variants) {
  double teraflop = 2e-12 * shape.m * shape.n * shape.k;
  double baseline = variants[0].seconds[rounds / 2];
  std::printf("%-12s %8s %8s %8s %7s  %s\n", "", "TFLOP/s", "slowest", "fastest", "ratio", "bits");
  for (const Variant &variant : variants) {
    double median = variant.seconds[rounds / 2];
    std::printf("%-12s %8.1f %8.1f %8.1f %7.3f  %s\n", variant.name.c_str(), teraflop / median,
                teraflop / variant.seconds.back(), teraflop / variant.seconds.front(),
                baseline / median, variant.same_bits ? "same" : "DIFFERENT");
  }
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 3)
    usage();
  Shape shape = parse_shape(argv[1]);
  std::vector<Variant> variants;
  for (int i = 2; i < argc; i++)
    variants.push_back(parse_variant(argv[i]));

  // This also makes the device's primary context current, for the driver API.
  check(cudaSetDevice(0), "opening the GPU");
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0), "opening the GPU");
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
    variant.kernel = load_kernel(variant.path, launch);

  compute(variants[0], launch, output, baseline);
  if (!is_product(shape, a, b, baseline))
    return 1;
  std::printf("%s agrees with the host on %d sampled elements\n", variants[0].name.c_str(),
              sampled_elements);
  bool all_same = true;
  for (Variant &variant : variants) {
    compute(variant, launch, output, result);
    variant.same_bits = std::memcmp(result.data(), baseline.data(), bytes_of(result)) == 0;
    all_same &= variant.same_bits;
  }

  time_variants(variants, launch);
  print_table(shape, variants);
  return all_same ? 0 : 1;
}
