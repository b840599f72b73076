/* regpool: setmaxnreg for CUDA C++, under nvcc, NVRTC and clang. It includes no other header.
 *
 * Included before CUTLASS (nvcc --pre-include, clang -include), it turns CUTLASS's requests on for
 * every target that has the instruction. Nothing here proves that the pool serves them: build under
 * `regpool wrap`, or with regpool_enable, which does both.
 */
#ifndef REGPOOL_SETMAXNREG_CUH
#define REGPOOL_SETMAXNREG_CUH

/* 1 while compiling device code for an `a` or `f` target, else 0. nvcc and NVRTC mark both kinds
 * from 12.9. Before that, and in clang, each target has a macro of its own. */
#if defined(__CUDA_ARCH__) &&                                                                      \
    (defined(__CUDA_ARCH_FAMILY_SPECIFIC__) || defined(__CUDA_ARCH_SPECIFIC__) ||                  \
     defined(__CUDA_ARCH_FEAT_SM90_ALL) || defined(__CUDA_ARCH_FEAT_SM100_ALL) ||                  \
     defined(__CUDA_ARCH_FEAT_SM101_ALL) || defined(__CUDA_ARCH_FEAT_SM103_ALL) ||                 \
     defined(__CUDA_ARCH_FEAT_SM107_ALL) || defined(__CUDA_ARCH_FEAT_SM110_ALL) ||                 \
     defined(__CUDA_ARCH_FEAT_SM120_ALL) || defined(__CUDA_ARCH_FEAT_SM121_ALL))
#define REGPOOL_HAS_SETMAXNREG 1
#else
#define REGPOOL_HAS_SETMAXNREG 0
#endif

/* CUTLASS keeps its own test only if this is undefined. A user's -D...=0 still wins. */
#if REGPOOL_HAS_SETMAXNREG && !defined(CUDA_CTA_RECONFIG_ACTIVATED)
#define CUDA_CTA_RECONFIG_ACTIVATED 1
#endif

#ifdef __cplusplus

/* A file that is not CUDA gets the planner alone. clang defines __host__ only in CUDA's headers. */
#if defined(__clang__) && defined(__CUDA__)
#define REGPOOL_DEVICE __attribute__((device, always_inline)) inline
#define REGPOOL_CONSTEXPR __attribute__((host, device)) constexpr
#elif defined(__CUDACC__)
#define REGPOOL_DEVICE __device__ __forceinline__
#define REGPOOL_CONSTEXPR __host__ __device__ constexpr
#else
#define REGPOOL_CONSTEXPR constexpr
#endif

namespace regpool {

enum : int { warpgroup_threads = 128, count_step = 8, min_count = 24, max_count = 256 };

REGPOOL_CONSTEXPR bool is_legal_count(int count) {
  return count >= min_count && count <= max_count && count % count_step == 0;
}

#ifdef REGPOOL_DEVICE
/* Every thread of a warpgroup must make the same call. On other targets these do nothing. */

template <int Count> REGPOOL_DEVICE void increase() {
  static_assert(is_legal_count(Count), "setmaxnreg takes a multiple of 8 from 24 to 256");
#if REGPOOL_HAS_SETMAXNREG
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" : : "n"(Count));
#endif
}

template <int Count> REGPOOL_DEVICE void decrease() {
  static_assert(is_legal_count(Count), "setmaxnreg takes a multiple of 8 from 24 to 256");
#if REGPOOL_HAS_SETMAXNREG
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" : : "n"(Count));
#endif
}
#endif

#if __cplusplus >= 201402L || (defined(_MSVC_LANG) && _MSVC_LANG >= 201402L)

/* As in `regpool plan --role NAME:WARPGROUPS[:REGISTERS[+]]`. */
template <int Warpgroups, int Registers = 0, bool MayGrow = false> struct role {
  static_assert(Warpgroups >= 1, "a role has at least one warpgroup");
  static_assert(!Registers || is_legal_count(Registers),
                "a role's count is a multiple of 8 from 24 to 256");
  static constexpr int warpgroups = Warpgroups, registers = Registers;
  static constexpr bool may_grow = MayGrow;
};

namespace detail {

enum : int { max_warpgroups = 8, lane_registers = 512, max_entry = 255 };

/* The threads that an SM holds: the most of any target, unless device code is being compiled. */
#if !REGPOOL_HAS_SETMAXNREG || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000 ||                    \
    __CUDA_ARCH__ == 1030
#define REGPOOL_SM_THREADS 2048
#elif __CUDA_ARCH__ == 1010 || __CUDA_ARCH__ == 1100 || __CUDA_ARCH__ == 1200 ||                   \
    __CUDA_ARCH__ == 1210
#define REGPOOL_SM_THREADS 1536
#else
#define REGPOOL_SM_THREADS 1024
#endif

struct wish {
  int warpgroups, registers;
  bool may_grow;
};

struct budgets {
  int warpgroups, entry, pool;
  int spare; /* negative if the roles do not fit */
  int registers[max_warpgroups], first_warpgroup[max_warpgroups];
  int largest;
};

REGPOOL_CONSTEXPR int least(int a, int b) {
  return a < b ? a : b;
}

REGPOOL_CONSTEXPR int whole_steps(int count) {
  return count / count_step * count_step;
}

REGPOOL_CONSTEXPR void grow(const wish *roles, int count, budgets &b) {
  for (int before = -1; before != b.spare;) {
    before = b.spare;
    for (int i = 0; i < count; i++) {
      int cost = roles[i].warpgroups * count_step;
      if (roles[i].registers && roles[i].may_grow && b.registers[i] < max_count &&
          cost <= b.spare) {
        b.registers[i] += count_step;
        b.spare -= cost;
      }
    }
  }
}

REGPOOL_CONSTEXPR budgets share(const wish *roles, int count, int ctas) {
  budgets b = {};
  int open = 0, fixed = 0;
  for (int i = 0; i < count; i++) {
    b.first_warpgroup[i] = b.warpgroups;
    b.warpgroups += roles[i].warpgroups;
    open += roles[i].registers ? 0 : roles[i].warpgroups;
    fixed += roles[i].warpgroups * roles[i].registers;
  }
  int allocated = least(max_count, whole_steps(lane_registers / (b.warpgroups * ctas)));
  b.entry = least(allocated, max_entry);
  b.pool = b.warpgroups * allocated;
  int even = open ? least(max_count, whole_steps((b.pool - fixed) / open)) : 0;
  even = even < min_count ? min_count : even;
  b.spare = b.pool - fixed - open * even;
  for (int i = 0; i < count; i++)
    b.registers[i] = roles[i].registers ? roles[i].registers : even;
  grow(roles, count, b);
  for (int i = 0; i < count; i++)
    b.largest = b.registers[i] > b.largest ? b.registers[i] : b.largest;
  return b;
}

} // namespace detail

/* The budgets that `regpool plan --ctas CTAS` gives, at compile time. Declare the kernel with
 * __launch_bounds__(plan::threads, plan::ctas), and launch exactly that many threads. */
template <int Ctas, class... Roles> class plan {
  static_assert(Ctas >= 1, "an SM holds at least one CTA");
  static_assert(sizeof...(Roles) >= 1 && sizeof...(Roles) <= detail::max_warpgroups,
                "a plan has 1 to 8 roles");

  /* A function, since device code cannot use a static member that is not a scalar. */
  static REGPOOL_CONSTEXPR detail::budgets budgets() {
    const detail::wish roles[] = {{Roles::warpgroups, Roles::registers, Roles::may_grow}...};
    return detail::share(roles, sizeof...(Roles), Ctas);
  }

public:
  static constexpr int threads = budgets().warpgroups * warpgroup_threads, ctas = Ctas;
  static constexpr int entry_registers = budgets().entry;
  static constexpr int pool = budgets().pool, spare = budgets().spare;
  static constexpr bool gains = budgets().largest * budgets().warpgroups > pool;

  static_assert(budgets().warpgroups <= detail::max_warpgroups, "a CTA has at most 8 warpgroups");
  static_assert(threads * Ctas <= REGPOOL_SM_THREADS,
                "an SM of this target cannot hold that many CTAs of this size");
  static_assert(spare >= 0, "the roles overdraw the pool; `regpool plan` says by how much");

  /* These take a role's position, from 0. */
  static REGPOOL_CONSTEXPR int registers(int role) {
    return budgets().registers[role];
  }
  static REGPOOL_CONSTEXPR bool increases(int role) {
    return registers(role) >= entry_registers;
  }
  static REGPOOL_CONSTEXPR int first_warpgroup(int role) {
    return budgets().first_warpgroup[role];
  }
  /* The largest N of an f32 wgmma that the role can issue whole: it needs N/2 + 26 registers. */
  static REGPOOL_CONSTEXPR int widest_wgmma(int role) {
    int room = detail::least(entry_registers, registers(role)) - 26;
    return room < 0 ? 0 : detail::least(256, 2 * room / 8 * 8);
  }

#ifdef REGPOOL_DEVICE
  /* Makes the role's request, in the right direction. Call it first thing in the role's branch. */
  template <int Role> static REGPOOL_DEVICE void request() {
    static_assert(Role >= 0 && Role < int(sizeof...(Roles)), "the plan has no such role");
#if REGPOOL_HAS_SETMAXNREG
    /* Overloads, so that not even an unoptimised build holds a site of the other direction. */
    constexpr int count = registers(Role);
    make_request<count>(direction<increases(Role)>());
#endif
  }

private:
  template <bool Increases> struct direction {};
  template <int Count> static REGPOOL_DEVICE void make_request(direction<true>) {
    increase<Count>();
  }
  template <int Count> static REGPOOL_DEVICE void make_request(direction<false>) {
    decrease<Count>();
  }
#endif
};

#undef REGPOOL_SM_THREADS
#endif

} // namespace regpool

#undef REGPOOL_DEVICE
#undef REGPOOL_CONSTEXPR
#endif

#endif
