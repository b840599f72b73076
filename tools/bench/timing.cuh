// Comparing several builds of one computation: the same bits, and at what speed.
#pragma once

#include "driver.cuh"

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

constexpr int rounds = 30;
constexpr int launches_a_round = 10;

struct Variant {
  std::string name, path;
  std::function<void()> launch{};
  bool same_bits = true;
  std::vector<double> seconds{}; // of one launch, for each round; sorted

  double median() const {
    return seconds[seconds.size() / 2];
  }
};

inline Variant parse_variant(const std::string &text) {
  size_t equals = text.find('=');
  if (equals == std::string::npos)
    fail("expected NAME=CUBIN, and got " + text);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// This also makes the device's primary context current, for the driver API.
inline cudaDeviceProp open_device() {
  check(cudaSetDevice(0), "opening the GPU");
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0), "opening the GPU");
  return device;
}

template <typename T> size_t bytes_of(const std::vector<T> &elements) {
  return elements.size() * sizeof(T);
}

template <typename T> T *copy_to_device(const std::vector<T> &elements) {
  T *copy;
  check(cudaMalloc(&copy, bytes_of(elements)), "allocating");
  check(cudaMemcpy(copy, elements.data(), bytes_of(elements), cudaMemcpyHostToDevice),
        "copying in");
  return copy;
}

// Runs a variant once, and reads back what it wrote.
template <typename T>
void run_into(const Variant &variant, const T *output, std::vector<T> &result) {
  variant.launch();
  check(cudaMemcpy(result.data(), output, bytes_of(result), cudaMemcpyDeviceToHost),
        "running " + variant.name);
}

inline double seconds_a_launch(const Variant &variant) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start), "making an event");
  check(cudaEventCreate(&stop), "making an event");
  // An untimed launch keeps the GPU busy while the timed ones are queued.
  variant.launch();
  check(cudaEventRecord(start), "timing");
  for (int i = 0; i < launches_a_round; i++)
    variant.launch();
  check(cudaEventRecord(stop), "timing");
  check(cudaEventSynchronize(stop), "timing");
  float milliseconds;
  check(cudaEventElapsedTime(&milliseconds, start, stop), "timing");
  check(cudaEventDestroy(start), "freeing an event");
  check(cudaEventDestroy(stop), "freeing an event");
  return milliseconds * 1e-3 / launches_a_round;
}

// The clock follows the power that the last kernel drew, so each round has an order of its own.
inline void time_variants(std::vector<Variant> &variants) {
  std::vector<Variant *> order;
  for (Variant &variant : variants) {
    order.push_back(&variant);
    seconds_a_launch(variant);
  }
  std::mt19937 random;
  for (int round = 0; round < rounds; round++) {
    std::shuffle(order.begin(), order.end(), random);
    for (Variant *variant : order)
      variant->seconds.push_back(seconds_a_launch(*variant));
  }
  for (Variant &variant : variants)
    std::sort(variant.seconds.begin(), variant.seconds.end());
}

// `figure` turns seconds into `unit`. The ratio is of speeds, to the first variant's.
inline void print_table(const std::vector<Variant> &variants, const char *unit, int decimals,
                        const std::function<double(double)> &figure) {
  std::printf("%-16s %8s %8s %8s %7s  %s\n", "", unit, "slowest", "fastest", "ratio", "bits");
  for (const Variant &variant : variants)
    std::printf("%-16s %8.*f %8.*f %8.*f %7.3f  %s\n", variant.name.c_str(), decimals,
                figure(variant.median()), decimals, figure(variant.seconds.back()), decimals,
                figure(variant.seconds.front()), variants[0].median() / variant.median(),
                variant.same_bits ? "same" : "DIFFERENT");
}

inline void print_gemm_table(const std::vector<Variant> &variants, int m, int n, int k) {
  print_table(variants, "TFLOP/s", 1, [&](double seconds) { return 2e-12 * m * n * k / seconds; });
}

inline bool all_same(const std::vector<Variant> &variants) {
  return std::all_of(variants.begin(), variants.end(),
                     [](const Variant &variant) { return variant.same_bits; });
}
