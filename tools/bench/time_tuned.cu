// Compares builds of a kernel from catalogue.inc: the same bits, and at what speed.
//
//   time-tuned KERNEL NAME=CUBIN...   a table; the first is the baseline. Exits 1 if bits differ.
//   time-tuned KERNEL CUBIN           the milliseconds of one launch, for `regpool tune --bench`
//
// No kernel is instantiated here, only the host code that makes its parameters, so one compile
// serves the whole catalogue.

#include "cutlass_kernels.cuh"
#include "timing.cuh"

#include <memory>

namespace catalogue {
namespace {

struct Problem {
  Launch launch;
  std::shared_ptr<void> parameters;
  unsigned char *output;
  size_t output_bytes;
  double operations;
};

// Random values in a block of prime length, repeated.
template <class T> T *random_array(size_t count) {
  static std::mt19937 random;
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<T> block(1000003);
  for (T &element : block)
    element = T(uniform(random));
  T *array;
  check(cudaMalloc(&array, count * sizeof(T)), "allocating");
  for (size_t at = 0; at < count; at += block.size())
    check(cudaMemcpy(array + at, block.data(), std::min(block.size(), count - at) * sizeof(T),
                     cudaMemcpyHostToDevice),
          "copying in");
  return array;
}

template <class Kernel, class Output>
Problem pose(const typename Kernel::Arguments &arguments, unsigned cluster, Output *output,
             size_t count, double operations) {
  if (!Kernel::can_implement(arguments) || Kernel::get_workspace_size(arguments) != 0)
    fail("the kernel cannot run this problem");
  auto parameters = std::make_shared<typename Kernel::Params>(
      Kernel::to_underlying_arguments(arguments, nullptr));
  return {{Kernel::get_grid_shape(*parameters), Kernel::get_block_shape(), dim3(cluster),
           Kernel::SharedStorageSize, parameters.get(), sizeof *parameters},
          parameters,
          reinterpret_cast<unsigned char *>(output),
          count * sizeof(Output),
          operations};
}

// 8192 x N x 4096, where N is the first whole number of tiles from 4096 up.
template <class Input, class C, class D, int tile_m, int tile_n, int tile_k, class Schedule>
Problem make_problem(Gemm<Input, C, D, tile_m, tile_n, tile_k, Schedule> gemm, int sm_count) {
  using Kernel = typename decltype(gemm)::Kernel;
  const int m = 8192, n = cutlass::round_up(4096, tile_n), k = 4096;
  auto by_rows = [](int64_t columns) { return cute::make_stride(columns, cute::_1{}, int64_t(0)); };
  typename Kernel::Arguments arguments{};
  arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
  arguments.problem_shape = {m, n, k, 1};
  arguments.mainloop.ptr_A = random_array<Input>(size_t(m) * k);
  arguments.mainloop.ptr_B = random_array<Input>(size_t(n) * k);
  arguments.mainloop.dA = arguments.mainloop.dB = by_rows(k);
  if constexpr (!std::is_void_v<C>) {
    arguments.epilogue.thread.beta = 1;
    arguments.epilogue.ptr_C = random_array<C>(size_t(m) * n);
  }
  D *output = random_array<D>(size_t(m) * n);
  arguments.epilogue.ptr_D = output;
  arguments.epilogue.dC = arguments.epilogue.dD = by_rows(n);
  arguments.hw_info.sm_count = sm_count;
  return pose<Kernel>(arguments, cute::size(typename Kernel::ClusterShape{}), output, size_t(m) * n,
                      2.0 * m * n * k);
}

// 4 sequences of 3072, with 16 heads.
template <int queries, int keys, int head, class Schedule, class Mask, int warpgroups>
Problem make_problem(Attention<queries, keys, head, Schedule, Mask, warpgroups> attention,
                     int sm_count) {
  using Kernel = typename decltype(attention)::Kernel;
  const int batch = 4, heads = 16, length = 3072, rows = batch * heads * length;
  const size_t count = size_t(rows) * head;
  typename decltype(attention)::Stride stride{head, {}, {heads * length * head, length * head}};
  F16 *output = random_array<F16>(count);
  typename Kernel::Arguments arguments{
      {batch, heads, length, length, head},
      {random_array<F16>(count), stride, random_array<F16>(count), stride, random_array<F16>(count),
       stride},
      {output, stride, random_array<float>(rows), {{}, {heads * length, length}}},
      {0, sm_count}};
  return pose<Kernel>(arguments, 1, output, count,
                      (std::is_same_v<Mask, Causal> ? 2.0 : 4.0) * count * length);
}

Problem find_problem(const std::string &name, int sm_count) {
#define KERNEL(entry, ...)                                                                         \
  if (name == entry)                                                                               \
    return make_problem(__VA_ARGS__{}, sm_count);
#include "catalogue.inc"
#undef KERNEL
  fail("the catalogue has no kernel named " + name);
}

// The output is filled first, so that a kernel cannot pass on what the one before it wrote.
std::vector<unsigned char> compute(const Variant &variant, const Problem &problem, int filler) {
  std::vector<unsigned char> result(problem.output_bytes);
  check(cudaMemset(problem.output, filler, result.size()), "clearing the output");
  run_into(variant, problem.output, result);
  return result;
}

} // namespace
} // namespace catalogue

int main(int argc, char **argv) {
  if (argc < 3)
    fail("usage: time-tuned KERNEL CUBIN, or time-tuned KERNEL NAME=CUBIN NAME=CUBIN...");
  cudaDeviceProp device = open_device();
  catalogue::Problem problem = catalogue::find_problem(argv[1], device.multiProcessorCount);
  std::vector<Variant> variants;
  for (int i = 2; i < argc; i++) {
    variants.push_back(argc == 3 ? Variant{argv[1], argv[i]} : parse_variant(argv[i]));
    variants.back().launch = [kernel = load_kernel(variants.back().path, problem.launch),
                              &problem] { launch_kernel(kernel, problem.launch); };
  }
  if (argc == 3) {
    time_variants(variants);
    std::printf("%g\n", variants[0].median() * 1e3);
    return 0;
  }

  // The two fillers differ, so bytes that no kernel writes count as different.
  std::vector<unsigned char> baseline = catalogue::compute(variants[0], problem, 0xff);
  for (Variant &variant : variants)
    variant.same_bits = catalogue::compute(variant, problem, 0x7f) == baseline;
  time_variants(variants);
  std::printf("%s on %s\n", argv[1], device.name);
  print_table(variants, "TFLOP/s", 1,
              [&](double seconds) { return 1e-12 * problem.operations / seconds; });
  return all_same(variants) ? 0 : 1;
}
