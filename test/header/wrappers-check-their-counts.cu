// clang-format off
// DEFINE: %{nvcc} = nvcc -I%build/include -ptx
// RUN: %{nvcc} -arch=sm_90a %S/Inputs/planned.cu -o %t.ptx
// RUN: regpool check --werror --expect-sites 4 %t.ptx
// RUN: ptxas -arch=sm_90a %t.ptx -o %t.cubin && nvdisasm %t.cubin | FileCheck %s --check-prefix=KEPT
// KEPT-DAG: USETMAXREG.DEALLOC.CTAPOOL 0x20
// KEPT-DAG: USETMAXREG.TRY_ALLOC.CTAPOOL {{.*}}0xa0
// KEPT-DAG: USETMAXREG.DEALLOC.CTAPOOL 0x28
// KEPT-DAG: USETMAXREG.TRY_ALLOC.CTAPOOL {{.*}}0xe8

// A mistake shows even on a target that has no requests.
// RUN: not %{nvcc} -arch=sm_80 %s -o %t.ptx 2>&1 | FileCheck %s
// CHECK-DAG: static assertion failed with "the roles overdraw the pool
// CHECK-DAG: static assertion failed with "a CTA has at most 8 warpgroups"
// CHECK-DAG: static assertion failed with "a role's count is a multiple of 8
// CHECK-DAG: static assertion failed with "the plan has no such role"
// CHECK-DAG: instantiation of {{.*}}increase<Count>() [with Count=100]
// CHECK-DAG: instantiation of {{.*}}decrease<Count>() [with Count=16]

// A build may force it on every file.
// RUN: echo 'int x;' | %cc -Wall -Werror -fsyntax-only -include %build/include/regpool/setmaxnreg.cuh -x c -
// RUN: echo 'int x;' | c++ -std=c++11 -Wall -Werror -fsyntax-only -include %build/include/regpool/setmaxnreg.cuh -x c++ -
// clang-format on
#include <regpool/setmaxnreg.cuh>

using regpool::plan;
using regpool::role;

__global__ void kernel() {
  regpool::increase<100>();
  regpool::decrease<16>();
  plan<1, role<1, 40>, role<2, 240>>::request<0>();
  plan<1, role<1, 24>, role<8>>::request<0>();
  plan<1, role<1, 25>>::request<0>();
  plan<1, role<2>>::request<1>();
}
