cmake_minimum_required(VERSION 3.20)
project(kernels LANGUAGES CUDA)
find_package(regpool 0.1 REQUIRED)

set(ARCHITECTURES 80 90a 100a CACHE STRING "")
set(OPTIONS "" CACHE STRING "")

foreach(name plain repaired hanging debug separate)
  add_library(${name} STATIC kernel.cu)
  set_target_properties(${name} PROPERTIES CUDA_ARCHITECTURES "${ARCHITECTURES}")
  target_include_directories(${name} SYSTEM PRIVATE $ENV{CUTLASS_INCLUDE} $ENV{CUDA_HOME}/include/cccl)
  target_compile_features(${name} PRIVATE cuda_std_17)
endforeach()
target_compile_definitions(hanging PRIVATE CONSUMER=240)
target_compile_options(debug PRIVATE -G)
set_target_properties(separate PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
set_target_properties(hanging debug separate PROPERTIES CUDA_ARCHITECTURES 90a)

regpool_enable(repaired)
regpool_enable(hanging OPTIONS ${OPTIONS})
regpool_enable(debug)
regpool_enable(separate)

# Like a compiler cache, but set after regpool_enable.
set_target_properties(repaired PROPERTIES CUDA_COMPILER_LAUNCHER
                      "sh;-c;echo the other launcher && exec \"$0\" \"$@\"")
