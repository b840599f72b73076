#include "core/draft.h"

#include "core/print.h"

rp_finding *rp_add_finding(rp_draft *draft, rp_finding_code code, rp_place place,
                           const char *format, ...) {
  rp_text message = {.arena = draft->arena};
  va_list arguments;
  va_start(arguments, format);
  rp_append_list(&message, format, arguments);
  va_end(arguments);
  RP_PUSH(draft->arena, draft->findings,
          {.code = code,
           .severity = rp_finding_codes[code].severity,
           .place = place,
           .message = message.at});
  return &draft->findings.at[draft->findings.count - 1];
}

void rp_add_edit(rp_draft *draft, rp_edit_code code, rp_place place, const char *format, ...) {
  rp_text message = {.arena = draft->arena};
  va_list arguments;
  va_start(arguments, format);
  rp_append_list(&message, format, arguments);
  va_end(arguments);
  RP_PUSH(draft->arena, draft->edits, {code, place, message.at});
}

rp_finding *rp_find_finding(const rp_draft *draft, rp_finding_code code) {
  for (int i = 0; i < draft->findings.count; i++)
    if (draft->findings.at[i].code == code)
      return &draft->findings.at[i];
  return NULL;
}

bool rp_has_error(const rp_draft *draft) {
  for (int i = 0; i < draft->findings.count; i++)
    if (draft->findings.at[i].severity == RP_ERROR)
      return true;
  return false;
}

const rp_dispatch *rp_dispatch_for(rp_draft *draft, int warpgroups) {
  if (!draft->by_warpgroups[warpgroups])
    draft->by_warpgroups[warpgroups] =
        rp_find_dispatch(draft->values, (rp_shape){.threads = warpgroups * RP_WARPGROUP_THREADS});
  return draft->by_warpgroups[warpgroups];
}

rp_place rp_place_of_site(const rp_draft *draft, int site) {
  return rp_place_of_block(draft, draft->graph->site_blocks.at[site]);
}

rp_place rp_place_of_block(const rp_draft *draft, int block) {
  const rp_block *found = &draft->graph->blocks.at[block];
  const rp_origin *origin =
      found->first < found->end ? rp_operation_at(draft->graph, found->end - 1)->origin : NULL;
  return origin ? origin->place : draft->subject->function->place;
}

const char *rp_name_warps(rp_arena *arena, uint32_t warps) {
  rp_text text = {.arena = arena};
  rp_append(&text, warps & (warps - 1) ? "warps " : "warp ");
  rp_print_warps(&text, warps);
  return text.at;
}

const char *rp_name_request(rp_arena *arena, rp_request request) {
  return rp_format(arena, "%s %d", request.increases ? "inc" : "dec", request.count);
}
