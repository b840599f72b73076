// Memory with one lifetime, and the three containers that live in it.
#ifndef RP_CORE_ARENA_H
#define RP_CORE_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RP_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define RP_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// Allocation never returns null: it jumps to `out_of_memory`, which each entry point sets.
typedef struct rp_arena {
  struct rp_chunk *chunks;
  char *next;
  size_t left;
  jmp_buf *out_of_memory;
  struct rp_meter *meter; // see work.h; may be null
  struct rp_arena *scratch;
} rp_arena;

// Returns zeroed memory.
void *rp_alloc(rp_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void rp_release(rp_arena *arena);
// Memory for one step of the work. An arena has one at a time, and takes it along when released.
rp_arena *rp_open_scratch(rp_arena *arena);
void rp_close_scratch(rp_arena *arena);
#define RP_NEW(arena, type, count) ((type *)rp_alloc(arena, (size_t)(count), sizeof(type)))
int *rp_filled(rp_arena *arena, int count, int value);

#define RP_VECTOR(type)                                                                            \
  struct {                                                                                         \
    type *at;                                                                                      \
    int count, capacity;                                                                           \
  }
typedef RP_VECTOR(int) rp_ints;

void *rp_grow(rp_arena *arena, void *items, int count, int *capacity, size_t size)
    __attribute__((returns_nonnull));
#define RP_PUSH(arena, vector, ...)                                                                \
  do {                                                                                             \
    __typeof__(*(vector).at) rp_item = __VA_ARGS__;                                                \
    if (!(vector).at || (vector).count >= (vector).capacity)                                       \
      (vector).at =                                                                                \
          (__typeof__((vector).at))rp_grow(arena, (void *)(vector).at, (vector).count,             \
                                           &(vector).capacity, sizeof(__typeof__(rp_item)));       \
    (vector).at[(vector).count++] = rp_item;                                                       \
  } while (0)

// A growing string. Once anything has been appended, `at` ends in a NUL.
typedef struct {
  rp_arena *arena;
  char *at;
  size_t size, capacity;
} rp_text;

void rp_append_bytes(rp_text *text, const char *bytes, size_t size);
void rp_append(rp_text *text, const char *format, ...) RP_PRINTF(2);
void rp_append_list(rp_text *text, const char *format, va_list arguments);
char *rp_format(rp_arena *arena, const char *format, ...) RP_PRINTF(2);
char *rp_copy(rp_arena *arena, const char *bytes, size_t size);

// Maps 64-bit keys, most often hashes, to indexes.
typedef struct {
  struct rp_slot *slots;
  size_t count, capacity;
} rp_map;

// Returns -1 for a missing key.
int rp_map_get(const rp_map *map, uint64_t key);
void rp_map_set(rp_arena *arena, rp_map *map, uint64_t key, int value);

static inline uint64_t rp_mix(uint64_t seed, uint64_t value) {
  uint64_t hash = (seed + 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
  hash = (hash ^ (hash >> 29) ^ value) * 0x94d049bb133111ebU;
  return hash ^ (hash >> 31);
}
uint64_t rp_hash(const void *bytes, size_t size);

static inline int rp_min(int a, int b) {
  return a < b ? a : b;
}
static inline int rp_max(int a, int b) {
  return a > b ? a : b;
}
static inline int rp_divide_up(int value, int unit) {
  return (value + unit - 1) / unit;
}

#endif
