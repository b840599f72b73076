// ptxas puts a trap after the rest of its role, and then takes it to fall through into whatever
// comes next. If that is another role's start, it holds the whole role to the entry count, and says
// nothing. A fence is a loop that is never entered, which ptxas puts after the trap.
#include "core/mends.h"
#include "core/needs.h"

static bool needs_more_than_entry(const rp_draft *draft) {
  int count = draft->graph->blocks.count, entry = rp_allocated(draft->entry);
  bool *is_raised = RP_NEW(draft->arena, bool, count);
  for (int block = 0; block < count; block++)
    is_raised[block] = draft->budgets.applied[block] > entry;
  int *needs = rp_find_needs(draft->graph, is_raised);
  for (int block = 0; block < count; block++)
    if (needs[block] > entry)
      return true;
  return false;
}

static bool has_change(const rp_changes *changes, const rp_origin *origin, rp_change_kind kind) {
  for (int i = 0; i < changes->count; i++)
    if (changes->at[i].origin == origin && changes->at[i].kind == kind)
      return true;
  return false;
}

// A statement whose guard is folded cannot also be replaced.
static bool wants_fence(const rp_draft *draft, int index) {
  const rp_operation *operation = rp_operation_at(draft->graph, index);
  return operation->opcode == RP_TRAP && !operation->tag &&
         draft->budgets.applied[draft->graph->block_of[index]] > rp_allocated(draft->entry) &&
         !has_change(&draft->changes, operation->origin, RP_FOLD_GUARD);
}

static void emit_fenced(rp_code *code, const rp_operation *trap) {
  code->origin = trap->origin;
  int never = rp_new_label(code);
  rp_emit_branch(code, rp_emit_leaf(code, RP_PURE, 0), false, never);
  RP_PUSH(code->arena, code->operations, *trap);
  rp_emit_control(code, RP_LABEL, never);
  rp_emit_control(code, RP_JUMP, never);
}

bool rp_fence_traps(const rp_draft *draft, rp_draft *next) {
  int count = draft->graph->code.operations.count, first = 0;
  while (first < count && !wants_fence(draft, first))
    first++;
  if (first == count || !needs_more_than_entry(draft))
    return false;

  rp_revision revision = rp_revise(draft);
  revision.code.operations.count = first;
  for (int i = first; i < count; i++) {
    const rp_operation *operation = rp_operation_at(draft->graph, i);
    if (!wants_fence(draft, i)) {
      RP_PUSH(draft->arena, revision.code.operations, *operation);
      continue;
    }
    emit_fenced(&revision.code, operation);
    if (!has_change(&revision.changes, operation->origin, RP_FENCE_TRAP))
      RP_PUSH(draft->arena, revision.changes, {.kind = RP_FENCE_TRAP, .origin = operation->origin});
  }

  *next = rp_conclude(&revision);
  if (!rp_is_separated(draft, next))
    return false;
  rp_add_edit(next, RP_SEPARATED, rp_operation_at(draft->graph, first)->origin->place,
              "now has a fence after %d of its traps, since ptxas may take a trap to run on into "
              "another role, and hold its own role to the entry count of %d",
              revision.changes.count, draft->entry);
  return true;
}
