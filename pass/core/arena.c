#include "core/arena.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 64 * 1024, ALIGNMENT = 8 };

struct rp_chunk {
  struct rp_chunk *next;
  uint64_t bytes[];
};

struct rp_slot {
  uint64_t key;
  int value;
  bool used;
};

static char *add_chunk(rp_arena *arena, size_t bytes) {
  struct rp_chunk *chunk = calloc(1, sizeof(struct rp_chunk) + bytes);
  if (!chunk)
    longjmp(*arena->out_of_memory, 1);
  chunk->next = arena->chunks;
  arena->chunks = chunk;
  return (char *)chunk->bytes;
}

void *rp_alloc(rp_arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
    longjmp(*arena->out_of_memory, 1);
#ifdef RP_SEPARATE_ALLOCATIONS // so that a sanitizer sees each object's bounds
  return add_chunk(arena, bytes);
#endif
  bytes = bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
  if (bytes > CHUNK_BYTES / 4)
    return add_chunk(arena, bytes);
  if (bytes > arena->left) {
    arena->next = add_chunk(arena, CHUNK_BYTES);
    arena->left = CHUNK_BYTES;
  }
  void *memory = arena->next;
  arena->next += bytes;
  arena->left -= bytes;
  return memory;
}

rp_arena *rp_open_scratch(rp_arena *arena) {
  if (!arena->scratch)
    arena->scratch = RP_NEW(arena, rp_arena, 1);
  arena->scratch->out_of_memory = arena->out_of_memory;
  arena->scratch->meter = arena->meter;
  return arena->scratch;
}

void rp_close_scratch(rp_arena *arena) {
  if (arena->scratch)
    rp_release(arena->scratch);
}

void rp_release(rp_arena *arena) {
  rp_close_scratch(arena);
  arena->scratch = NULL;
  while (arena->chunks) {
    struct rp_chunk *next = arena->chunks->next;
    free(arena->chunks);
    arena->chunks = next;
  }
  arena->next = NULL;
  arena->left = 0;
}

int *rp_filled(rp_arena *arena, int count, int value) {
  int *items = RP_NEW(arena, int, count);
  for (int i = 0; i < count; i++)
    items[i] = value;
  return items;
}

void *rp_grow(rp_arena *arena, void *items, int count, int *capacity, size_t size) {
  if (count > INT_MAX / 2)
    longjmp(*arena->out_of_memory, 1);
  *capacity = rp_max(4, count * 2);
  void *larger = rp_alloc(arena, (size_t)*capacity, size);
  if (items)
    memcpy(larger, items, (size_t)count * size);
  return larger;
}

static char *reserve(rp_text *text, size_t size) {
  if (!text->at || text->size + size >= text->capacity) {
    size_t needed = text->size + size + 1;
    text->capacity = needed > text->capacity * 2 ? needed : text->capacity * 2;
    char *larger = rp_alloc(text->arena, text->capacity, 1);
    if (text->at)
      memcpy(larger, text->at, text->size);
    text->at = larger;
  }
  char *room = text->at + text->size;
  text->size += size;
  text->at[text->size] = '\0';
  return room;
}

void rp_append_bytes(rp_text *text, const char *bytes, size_t size) {
  char *room = reserve(text, size);
  if (size)
    memcpy(room, bytes, size);
}

void rp_append_list(rp_text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)rp_max(0, vsnprintf(NULL, 0, format, again));
  va_end(again);
  vsnprintf(reserve(text, size), size + 1, format, arguments);
}

void rp_append(rp_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  rp_append_list(text, format, arguments);
  va_end(arguments);
}

char *rp_format(rp_arena *arena, const char *format, ...) {
  rp_text text = {.arena = arena};
  va_list arguments;
  va_start(arguments, format);
  rp_append_list(&text, format, arguments);
  va_end(arguments);
  return text.at;
}

char *rp_copy(rp_arena *arena, const char *bytes, size_t size) {
  rp_text text = {.arena = arena};
  rp_append_bytes(&text, bytes, size);
  return text.at;
}

static struct rp_slot *find_slot(const rp_map *map, uint64_t key) {
  size_t index = (size_t)((key * 0x9e3779b97f4a7c15U) >> 32) & (map->capacity - 1);
  while (map->slots[index].used && map->slots[index].key != key)
    index = (index + 1) & (map->capacity - 1);
  return &map->slots[index];
}

int rp_map_get(const rp_map *map, uint64_t key) {
  if (!map->count)
    return -1;
  const struct rp_slot *slot = find_slot(map, key);
  return slot->used ? slot->value : -1;
}

void rp_map_set(rp_arena *arena, rp_map *map, uint64_t key, int value) {
  if (map->count * 4 >= map->capacity * 3) {
    rp_map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 4 : 16};
    larger.slots = RP_NEW(arena, struct rp_slot, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++)
      if (map->slots[i].used)
        *find_slot(&larger, map->slots[i].key) = map->slots[i];
    *map = larger;
  }
  struct rp_slot *slot = find_slot(map, key);
  map->count += !slot->used;
  *slot = (struct rp_slot){key, value, true};
}

uint64_t rp_hash(const void *bytes, size_t size) {
  const unsigned char *next = bytes;
  uint64_t hash = size;
  for (; size >= sizeof(uint64_t); next += sizeof(uint64_t), size -= sizeof(uint64_t)) {
    uint64_t word;
    memcpy(&word, next, sizeof word);
    hash = rp_mix(hash, word);
  }
  uint64_t tail = 0;
  while (size)
    tail = tail << 8 | next[--size];
  return rp_mix(hash, tail);
}
