// Turns a request round where it goes the wrong way in every run. Its count stays.
#include "core/mends.h"

// Without it, a site that one warp needs as `inc` and another as `dec` would be turned for ever.
static bool was_set(const rp_draft *draft, const rp_origin *origin) {
  for (int i = 0; i < draft->changes.count; i++)
    if (draft->changes.at[i].origin == origin)
      return true;
  return false;
}

bool rp_flip(const rp_draft *draft, rp_draft *next) {
  rp_fault fault = draft->proof.fault;
  const rp_operation *site = rp_site_operation(draft->graph, fault.site);
  if (!rp_is_own(draft, site) || was_set(draft, site->origin))
    return false;
  rp_request old = draft->graph->requests[fault.site], turned = {!old.increases, old.count};
  rp_revision revision = rp_revise(draft);
  rp_set_site(&revision, fault.site, turned);
  *next = rp_conclude(&revision);
  rp_add_edit(next, RP_FLIPPED, site->origin->place,
              "now has %s in place of %s, since its warps hold %d registers there",
              rp_name_request(draft->arena, turned), rp_name_request(draft->arena, old),
              fault.held);
  return true;
}
