#include "core/roles.h"

#include "core/explore.h"

// A run with no accounting shows which sites a warp comes to, mail and agreements considered.
static void find_sites(rp_dispatch *d) {
  rp_arena *arena = d->e.graph->arena;
  for (int pool = 0; pool < RP_POOLS; pool++) {
    rp_exploration run =
        rp_explore(rp_open_scratch(arena), &d->routes, d->e.graph->requests, 0, pool, false);
    d->gave_up |= run.faults.count > 0;
    for (int warp = pool; warp < d->e.warps; warp += RP_POOLS) {
      const rp_ints *sites = &run.sites_of_route[d->routes.of_warp[warp]];
      for (int i = 0; i < sites->count; i++) {
        RP_PUSH(arena, d->sites[warp], sites->at[i]);
        d->warps_of_site[sites->at[i]] |= 1U << warp;
      }
    }
    rp_close_scratch(arena);
  }
}

static int find_shape_branch(const rp_routes *routes) {
  for (int r = 0; r < routes->all.count; r++)
    for (int i = 0; i < routes->all.at[r].steps.count; i++)
      if (routes->all.at[r].steps.at[i].key.reads_shape)
        return routes->all.at[r].steps.at[i].block;
  return -1;
}

const rp_dispatch *rp_find_dispatch(const rp_values *values, rp_shape shape) {
  rp_dispatch *d = RP_NEW(values->graph->arena, rp_dispatch, 1);
  d->warps_of_site = RP_NEW(values->graph->arena, uint32_t, values->graph->site_blocks.count);
  d->shape_branch = -1;
  d->e = rp_evaluate(values, shape);
  d->routes = rp_find_routes(&d->e);
  d->shape_branch = find_shape_branch(&d->routes);
  if (d->shape_branch < 0)
    find_sites(d);
  return d;
}

static bool has(const rp_ints *list, int value) {
  for (int i = 0; i < list->count; i++)
    if (list->at[i] == value)
      return true;
  return false;
}

static bool is_same_set(const rp_ints *a, const rp_ints *b) {
  bool is_same = a->count == b->count;
  for (int i = 0; is_same && i < a->count; i++)
    is_same = has(b, a->at[i]);
  return is_same;
}

rp_roles rp_find_roles(rp_arena *arena, const rp_dispatch *dispatch, const rp_request *requests) {
  rp_roles roles = {0};
  for (int warp = 0; warp < dispatch->e.warps; warp++) {
    rp_ints counts = {0};
    for (int i = 0; i < dispatch->sites[warp].count; i++)
      if (!has(&counts, requests[dispatch->sites[warp].at[i]].count))
        RP_PUSH(arena, counts, requests[dispatch->sites[warp].at[i]].count);
    int role = 0;
    while (role < roles.count && !is_same_set(&roles.at[role].counts, &counts))
      role++;
    if (role == roles.count)
      RP_PUSH(arena, roles, {.counts = counts});
    roles.at[role].warps |= 1U << warp;
  }
  return roles;
}

int rp_find_mixed_warpgroup(const rp_roles *roles, int warps) {
  uint64_t launched = ((uint64_t)1 << warps) - 1;
  for (int first = 0; first < warps; first += RP_POOLS) {
    uint64_t group = ((uint64_t)(1 << RP_POOLS) - 1) << first & launched;
    for (int role = 0; role < roles->count; role++)
      if (roles->at[role].warps & group && group & ~(uint64_t)roles->at[role].warps)
        return first / RP_POOLS;
  }
  return -1;
}
