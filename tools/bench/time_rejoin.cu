// Compares builds of one kernel of rejoin.cu.
//
//   time-rejoin NAME=CUBIN...
//
// Exits 1 unless all results equal the first one's.

#include "rejoin.cuh"
#include "timing.cuh"

#include <cmath>

using namespace rejoin;

namespace {

constexpr int steps = 2000, brief_steps = 2;
// Small enough that the values stay finite, and large enough that every step changes them.
constexpr float weight = 1e-4f;

using Data = std::vector<float>;

void compute(const Variant &variant, const Data &input, float *data, Data &result) {
  check(cudaMemcpy(data, input.data(), bytes_of(input), cudaMemcpyHostToDevice), "copying in");
  run_into(variant, data, result);
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 2)
    fail("usage: time-rejoin NAME=CUBIN...");
  std::vector<Variant> variants;
  for (int i = 1; i < argc; i++)
    variants.push_back(parse_variant(argv[i]));

  cudaDeviceProp device = open_device();
  std::printf("%s, %d steps, median of %d rounds of %d launches\n", device.name, steps, rounds,
              launches_a_round);
  std::fflush(stdout);

  unsigned ctas = device.multiProcessorCount;
  Data input(size_t(ctas) * live_values * threads), expected(input.size()), result(input.size());
  std::mt19937 random;
  std::uniform_real_distribution<float> uniform(1, 2);
  for (float &value : input)
    value = uniform(random);

  Parameters parameters{copy_to_device(input), steps, brief_steps, weight};
  Launch launch{ctas, threads, 1, 0, &parameters, sizeof parameters};
  for (Variant &variant : variants)
    variant.launch = [kernel = load_kernel(variant.path, launch), launch] {
      launch_kernel(kernel, launch);
    };

  compute(variants[0], input, parameters.data, expected);
  if (expected == input ||
      !std::all_of(expected.begin(), expected.end(), [](float x) { return std::isfinite(x); })) {
    std::printf("%s changed nothing, or overflowed\n", variants[0].name.c_str());
    return 1;
  }
  for (Variant &variant : variants) {
    compute(variant, input, parameters.data, result);
    variant.same_bits = result == expected;
  }

  time_variants(variants);
  print_table(variants, "ms", 3, [](double seconds) { return seconds * 1e3; });
  return all_same(variants) ? 0 : 1;
}
