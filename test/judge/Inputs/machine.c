// A thread runs alone until it needs its warp, or polls memory that has not changed. When all the
// threads of a warp have stopped, the warp does the one thing that they wait for, if it can. A CTA
// in which no warp can do anything has hung.
#include "machine.h"

#include <string.h>

enum {
  LANES = 32,
  MAX_WARPS = 32,
  POOLS = 4,
  BARRIERS = 16,
  MAX_CALLS = 8,
  PRINTF_REGISTERS = 32,
  MAX_STEPS = 1 << 14 // of a thread between stops, or of a CTA's warps
};

typedef enum { READY, AT_MEETING, POLLING, GONE } thread_state;

typedef struct {
  thread_state state;
  int next, depth, returns[MAX_CALLS];
  int polled_at, polled_version;
  uint64_t results;
  uint64_t *slots;
} thread;

typedef struct {
  thread threads[LANES];
  int lanes, live;
  int registers;
  int barrier; // the one that it waits at, or -1
  int cluster_arrivals;
} warp;

typedef struct {
  const program *code;
  const launch *how;
  run *out;
  warp warps[MAX_WARPS];
  int warp_count;
  int free[POOLS];
  struct {
    int arrived, expected; // in warps; 0 expects all that are left
  } barriers[BARRIERS];
  uint8_t shared[SHARED_BYTES];
  int version; // of shared memory
} machine;

typedef struct {
  uint16_t expected, pending, phase;
} mbarrier;

static uint64_t cut(uint64_t value, int bits, bool is_signed) {
  int rest = 64 - bits;
  return is_signed ? (uint64_t)((int64_t)(value << rest) >> rest) : value << rest >> rest;
}

static uint64_t value_of(const thread *t, const instruction *i, int index) {
  return t->slots[i->at[index].slot] + i->at[index].constant;
}

static uint64_t permute(uint64_t bytes, uint64_t choices) {
  uint64_t result = 0;
  for (int i = 0; i < 4; i++, choices >>= 4) {
    uint64_t byte = bytes >> 8 * (choices & 7) & 0xff;
    result |= (choices & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

static uint64_t compute(const thread *t, const instruction *i) {
  uint64_t a = cut(value_of(t, i, 1), i->bits, i->is_signed);
  uint64_t b = cut(value_of(t, i, 2), i->bits, i->is_signed), c = value_of(t, i, 3);
  bool is_less = i->is_signed ? (int64_t)a < (int64_t)b : a < b;
  switch (i->op) {
  case OP_ADD: return a + b;
  case OP_SUB: return a - b;
  case OP_MUL: return a * b;
  case OP_MUL_HI: return a * b >> i->bits;
  case OP_MAD: return a * b + c;
  case OP_DIV: return i->is_signed ? (uint64_t)((int64_t)a / (int64_t)b) : a / b;
  case OP_REM: return i->is_signed ? (uint64_t)((int64_t)a % (int64_t)b) : a % b;
  case OP_MIN: return is_less ? a : b;
  case OP_MAX: return is_less ? b : a;
  case OP_NEG: return -a;
  case OP_AND: return a & b;
  case OP_OR: return a | b;
  case OP_XOR: return a ^ b;
  case OP_NOT: return ~a;
  case OP_SHL: return b < 64 ? a << b : 0;
  case OP_SHR:
    return i->is_signed ? (uint64_t)((int64_t)a >> (b < 64 ? b : 63)) : b < 64 ? a >> b : 0;
  case OP_BFE: return b < 64 ? cut(a >> b, (int)c, false) : 0;
  case OP_PRMT: return permute(b << 32 | a, c);
  case OP_SELP: return c & 1 ? a : b;
  case OP_EQ: return a == b;
  case OP_NE: return a != b;
  case OP_LT: return is_less;
  case OP_LE: return is_less || a == b;
  case OP_GT: return !is_less && a != b;
  case OP_GE: return !is_less;
  default: return a;
  }
}

static uint8_t *shared_at(machine *m, uint64_t address) {
  if ((uint32_t)address > SHARED_BYTES - 8)
    give_up("an access lies outside shared memory");
  return m->shared + (uint32_t)address;
}

static uint64_t load(const uint8_t *at, const instruction *i) {
  uint64_t value = 0;
  for (int byte = i->bits / 8; byte--;)
    value = value << 8 | at[byte];
  return cut(value, i->bits, i->is_signed);
}

// Global memory is only read where it is never written.
static uint64_t load_global(const machine *m, uint64_t address, const instruction *i) {
  if (address < TABLE_BYTES - 8)
    return load(m->code->tables + address, i);
  uint32_t word = m->how->inputs[INPUT_WORD];
  return address == DATA_ADDRESS ? word : scramble(address / 128 + word) & 3;
}

static void use_mbarrier(machine *m, thread *t, const instruction *i) {
  uint8_t *at = shared_at(m, value_of(t, i, i->op != OP_MBARRIER_INIT));
  mbarrier state;
  memcpy(&state, at, sizeof state);
  if (i->op == OP_MBARRIER_TEST) {
    t->slots[i->at[0].slot] = (state.phase & 1) != value_of(t, i, 2);
    return;
  }
  if (i->op == OP_MBARRIER_INIT) {
    state = (mbarrier){.expected = (uint16_t)value_of(t, i, 1)};
  } else if (++state.pending == state.expected) {
    state.pending = 0;
    state.phase++;
    m->version++;
  }
  memcpy(at, &state, sizeof state);
}

static void note_request(machine *m, const warp *w, const thread *t) {
  uint64_t key = (uint64_t)(w - m->warps) << 32 | (uint64_t)t->next;
  for (int i = 0; i < t->depth; i++)
    key = scramble(key) + (uint64_t)t->returns[i];
  key = scramble(key) % (sizeof(request_set) * 8);
  m->out->made.bits[key / 64] |= 1ULL << key % 64;
}

static void access_memory(machine *m, thread *t, const instruction *i) {
  uint64_t *result = &t->slots[i->at[0].slot];
  switch (i->op) {
  case OP_LOAD_GLOBAL: *result = load_global(m, value_of(t, i, 1), i); break;
  case OP_STORE_GLOBAL:
    t->results = scramble(t->results + value_of(t, i, 0)) + (uint32_t)value_of(t, i, 1);
    break;
  case OP_LOAD_SHARED:
  case OP_POLL_SHARED: *result = load(shared_at(m, value_of(t, i, 1)), i); break;
  case OP_STORE_SHARED:
    for (int byte = 0; byte < i->bits / 8; byte++)
      shared_at(m, value_of(t, i, 0))[byte] = (uint8_t)(value_of(t, i, 1) >> 8 * byte);
    m->version++;
    break;
  default: use_mbarrier(m, t, i);
  }
}

static thread_state run_thread(machine *m, warp *w, thread *t) {
  for (int steps = 0; steps < MAX_STEPS; steps++) {
    const instruction *i = &m->code->code[t->next];
    int next = t->next + 1;
    if (i->guard && (t->slots[i->guard] & 1) == i->is_negated) {
      // The guard is false.
    } else if (i->op <= OP_GE) {
      t->slots[i->at[0].slot] = cut(compute(t, i), i->result_bits, i->is_signed);
    } else if (i->op <= OP_MBARRIER_TEST) {
      bool polls = i->op == OP_POLL_SHARED || i->op == OP_MBARRIER_TEST;
      if (polls && t->polled_at == t->next && t->polled_version == m->version)
        return POLLING;
      access_memory(m, t, i);
      // The generator's polling loops all go round while they read 0.
      t->polled_at = polls && !t->slots[i->at[0].slot] ? t->next : -1;
      t->polled_version = m->version;
    } else if (i->op == OP_BRANCH || i->op == OP_BRANCH_TABLE) {
      next = i->target + (int)(uint32_t)value_of(t, i, 1);
    } else if (i->op == OP_CALL) {
      if (t->depth < 0 || t->depth >= MAX_CALLS)
        give_up("calls nest too deeply");
      t->returns[t->depth++] = next;
      next = i->target;
    } else if (i->op == OP_RETURN && t->depth > 0) {
      next = t->returns[--t->depth];
    } else if (i->op == OP_PRINT) {
      note_request(m, w, t);
      if (m->how->entry && w->registers < PRINTF_REGISTERS)
        m->out->ending = FAULTED;
    } else if (i->op == OP_INC || i->op == OP_DEC) {
      note_request(m, w, t);
      m->out->reached[i->target] = true;
      if (m->how->entry)
        return AT_MEETING;
    } else if (i->op >= OP_SHUFFLE) {
      return AT_MEETING;
    } else {
      if (i->op == OP_TRAP)
        m->out->ending = TRAPPED;
      w->live--;
      return GONE;
    }
    t->next = next;
  }
  give_up("a thread runs on and on");
}

static void let_go(warp *w, int at) {
  for (thread *t = w->threads; t < w->threads + w->lanes; t++)
    if (t->state == AT_MEETING && t->next == at) {
      t->state = READY;
      t->next++;
    }
}

static const thread *first_live(const warp *w) {
  const thread *t = w->threads;
  while (t->state == GONE)
    t++;
  return t;
}

static void open_barriers(machine *m) {
  int live = 0;
  for (int w = 0; w < m->warp_count; w++)
    live += m->warps[w].live > 0;
  for (int b = 0; b < BARRIERS; b++) {
    int arrived = m->barriers[b].arrived;
    if (!arrived || arrived < (m->barriers[b].expected ? m->barriers[b].expected : live))
      continue;
    m->barriers[b].arrived = 0;
    for (warp *w = m->warps; w < m->warps + m->warp_count; w++)
      if (w->barrier == b) {
        w->barrier = -1;
        let_go(w, first_live(w)->next);
      }
  }
}

static bool request(machine *m, warp *w, const instruction *i) {
  int *free = &m->free[(w - m->warps) % POOLS], more = (int)i->at[0].constant - w->registers;
  if (i->op == OP_INC ? more < 0 : more > 0)
    m->out->ending = FAULTED;
  if (more > *free)
    return false;
  *free -= more;
  w->registers += more;
  return true;
}

static bool cluster_has_arrived(const machine *m, const warp *waiter) {
  for (const warp *w = m->warps; w < m->warps + m->warp_count; w++)
    if (w->live && w->cluster_arrivals < waiter->cluster_arrivals)
      return false;
  return true;
}

static void exchange(warp *w, const instruction *i) {
  uint64_t taken[LANES];
  for (int lane = 0; lane < w->lanes; lane++) {
    const thread *t = &w->threads[lane];
    taken[lane] = i->op == OP_ELECT ? t == first_live(w)
                                    : value_of(&w->threads[value_of(t, i, 2) % LANES], i, 1);
  }
  for (int lane = 0; lane < w->lanes; lane++)
    w->threads[lane].slots[i->at[i->op == OP_ELECT].slot] = taken[lane];
}

// A request too waits for every lane that has not exited.
static const thread *leader_of(const warp *w) {
  const thread *first = first_live(w);
  for (const thread *t = first; t < w->threads + w->lanes; t++)
    if (t->state != GONE && (t->state != AT_MEETING || t->next != first->next))
      return NULL;
  return first;
}

static bool meet(machine *m, warp *w) {
  const thread *t = leader_of(w);
  if (!t)
    return false;
  const instruction *i = &m->code->code[t->next];
  if (i->op == OP_SYNC || i->op == OP_ARRIVE) {
    int id = (int)(value_of(t, i, 0) % BARRIERS);
    m->barriers[id].arrived++;
    m->barriers[id].expected = (int)(uint32_t)value_of(t, i, 1) / LANES;
    if (i->op == OP_SYNC)
      w->barrier = id;
    else
      let_go(w, t->next);
    open_barriers(m);
    return true;
  }
  if (i->op == OP_SHUFFLE || i->op == OP_ELECT)
    exchange(w, i);
  else if (i->op == OP_CLUSTER_ARRIVE)
    w->cluster_arrivals++;
  else if (i->op == OP_CLUSTER_WAIT ? !cluster_has_arrived(m, w) : !request(m, w, i))
    return false;
  let_go(w, t->next);
  return true;
}

// Returns whether the warp got any further.
static bool step(machine *m, warp *w) {
  if (!w->live || w->barrier >= 0)
    return false;
  bool has_run = false;
  for (thread *t = w->threads; t < w->threads + w->lanes; t++)
    if (t->state == READY || (t->state == POLLING && t->polled_version != m->version)) {
      t->state = run_thread(m, w, t);
      has_run = true;
    }
  if (!w->live)
    open_barriers(m);
  return has_run || meet(m, w);
}

static void start(machine *m) {
  static uint64_t slots[MAX_WARPS * LANES * MAX_SLOTS];
  const launch *how = m->how;
  int threads = how->size[0] * how->size[1] * how->size[2];
  m->warp_count = (threads + LANES - 1) / LANES;
  for (int id = 0; id < threads; id++) {
    warp *w = &m->warps[id / LANES];
    w->lanes = w->live = id % LANES + 1;
    w->registers = (how->entry + 7) / 8 * 8;
    w->barrier = -1;
    w->cluster_arrivals = 0;
    uint64_t *own = slots + id * m->code->slots;
    w->threads[id % LANES] = (thread){.next = m->code->start, .polled_at = -1, .slots = own};
    own[SLOT_ZERO] = 0;
    for (int axis = 0, rest = id; axis < 3; rest /= how->size[axis++]) {
      own[SLOT_TID + axis] = (uint64_t)(rest % how->size[axis]);
      own[SLOT_NTID + axis] = (uint64_t)how->size[axis];
    }
    own[SLOT_LANE] = (uint64_t)(id % LANES);
    own[SLOT_CTA] = how->inputs[INPUT_CTA];
    own[SLOT_PARAMETERS] = how->inputs[INPUT_N];
    own[SLOT_PARAMETERS + 1] = how->inputs[INPUT_M];
    own[SLOT_PARAMETERS + 2] = DATA_ADDRESS;
  }
}

// The warps get ranks at random, and the first that can run does. Odd schedules keep the ranks, so
// that some warps get far ahead; even ones move the warp that ran.
static void run_warps(machine *m) {
  dice d = {m->how->schedule};
  int order[MAX_WARPS] = {0};
  for (int w = 0; w < m->warp_count; w++) {
    int place = below(&d, w + 1);
    order[w] = order[place];
    order[place] = w;
  }
  for (int steps = 0; steps < MAX_STEPS && m->out->ending == FINISHED; steps++) {
    int rank = 0;
    while (rank < m->warp_count && !step(m, &m->warps[order[rank]]))
      rank++;
    if (rank == m->warp_count)
      return;
    int other = m->how->schedule % 2 ? rank : below(&d, m->warp_count), ran = order[rank];
    order[rank] = order[other];
    order[other] = ran;
  }
}

void simulate(const program *code, const launch *how, run *out) {
  static machine state;
  machine *m = &state;
  memset(&m->warp_count, 0, sizeof *m - offsetof(machine, warp_count));
  m->code = code;
  m->how = how;
  m->out = out;
  *out = (run){.ending = FINISHED};
  start(m);
  run_warps(m);
  for (const warp *w = m->warps; w < m->warps + m->warp_count; w++) {
    if (w->live && out->ending == FINISHED)
      out->ending = HUNG;
    for (int lane = 0; lane < w->lanes; lane++)
      out->results = scramble(out->results) + w->threads[lane].results;
  }
}
