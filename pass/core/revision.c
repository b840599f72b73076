#include "core/judge.h"
#include "core/mends.h"

#include <string.h>

rp_revision rp_revise(const rp_draft *draft) {
  rp_revision revision = {.from = draft, .code = draft->graph->code};
  rp_code *code = &revision.code;
  size_t count = (size_t)code->operations.count;
  code->operations.at = memcpy(RP_NEW(draft->arena, rp_operation, count), code->operations.at,
                               count * sizeof(rp_operation));
  code->operations.capacity = code->sizes.capacity = 0; // so that they are copied if they grow
  return revision;
}

bool rp_is_own(const rp_draft *draft, const rp_operation *operation) {
  return operation->origin->function == draft->subject->index;
}

void rp_set_site(rp_revision *revision, int site, rp_request request) {
  const rp_graph *graph = revision->from->graph;
  rp_operation *operation =
      &revision->code.operations.at[graph->blocks.at[graph->site_blocks.at[site]].first];
  operation->uses = RP_NEW(graph->arena, rp_operand, 1);
  operation->uses[0] = rp_constant((uint64_t)request.count);
  operation->tag = request.increases;
  RP_PUSH(graph->arena, revision->changes,
          {.kind = RP_SET_SITE, .origin = operation->origin, .request = request});
}

bool rp_is_separated(const rp_draft *draft, const rp_draft *next) {
  bool is_same = next->roles.count == draft->roles.count && next->budgets.applied &&
                 next->proof.risk <= draft->proof.risk;
  for (int i = 0; is_same && i < next->roles.count; i++)
    is_same = next->roles.at[i].warps == draft->roles.at[i].warps &&
              next->roles.at[i].counts.count == draft->roles.at[i].counts.count;
  for (int i = 0; is_same && i < next->findings.count; i++)
    is_same =
        next->findings.at[i].code == RP_SPILLS || rp_find_finding(draft, next->findings.at[i].code);
  return is_same && !rp_find_finding(next, RP_ROLES_REJOIN);
}

// A later change to a site takes the place of an earlier one.
static void add_change(rp_draft *draft, rp_change change) {
  for (int i = 0; i < draft->changes.count && change.kind <= RP_DELETE_SITE; i++) {
    rp_change *old = &draft->changes.at[i];
    if (old->origin == change.origin && old->kind == RP_SET_SITE && change.kind != RP_INSERT_SITE) {
      *old = change;
      return;
    }
  }
  RP_PUSH(draft->arena, draft->changes, change);
}

rp_draft rp_conclude(const rp_revision *revision) {
  const rp_draft *from = revision->from;
  rp_draft next = rp_judge(from->subject, &revision->code, true);
  for (int i = 0; i < from->edits.count; i++)
    RP_PUSH(next.arena, next.edits, from->edits.at[i]);
  for (int i = 0; i < from->changes.count; i++)
    RP_PUSH(next.arena, next.changes, from->changes.at[i]);
  for (int i = 0; i < revision->changes.count; i++)
    add_change(&next, revision->changes.at[i]);
  return next;
}
