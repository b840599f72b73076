// Chooses the pieces of each instruction that is too wide for the entry count. The writers cut it.
#include "core/mends.h"

// The size of the fewest and most even pieces that fit, or 0 if none does.
static int choose_piece(const rp_wide *wide, int entry) {
  int room = entry - wide->entry_overhead, step = wide->piece_step;
  if (!step || room < step)
    return 0;
  if (wide->needs_halving) {
    int piece = wide->registers;
    while (piece > room)
      piece /= 2;
    return piece % step ? 0 : piece;
  }
  int pieces = rp_divide_up(wide->registers, room / step * step);
  return rp_divide_up(rp_divide_up(wide->registers, pieces), step) * step;
}

static bool is_too_wide(const rp_draft *draft, int index) {
  const rp_operation *operation = rp_operation_at(draft->graph, index);
  return operation->opcode == RP_WIDE && draft->budgets.applied[draft->graph->block_of[index]] &&
         rp_need_at_entry(operation->wide) > draft->entry;
}

// A device function's instruction stands in the code once for each call.
static bool is_listed(const rp_revision *revision, const rp_origin *origin) {
  for (int i = 0; i < revision->changes.count; i++)
    if (revision->changes.at[i].origin == origin)
      return true;
  return false;
}

bool rp_split(const rp_draft *draft, rp_draft *next) {
  rp_revision revision = rp_revise(draft);
  const rp_operation *first = NULL;
  for (int i = 0; i < revision.code.operations.count; i++) {
    rp_operation *operation = &revision.code.operations.at[i];
    if (!is_too_wide(draft, i))
      continue;
    rp_wide *wide = RP_NEW(draft->arena, rp_wide, 1);
    *wide = *operation->wide;
    if (wide->piece || !(wide->piece = choose_piece(wide, draft->entry)))
      return false;
    operation->wide = wide;
    first = first ? first : operation;
    if (!is_listed(&revision, operation->origin))
      RP_PUSH(draft->arena, revision.changes,
              {.kind = RP_SPLIT_WIDE, .origin = operation->origin, .piece = wide->piece});
  }
  if (!first)
    return false;

  *next = rp_conclude(&revision);
  const rp_wide *wide = first->wide;
  int others = revision.changes.count - 1;
  rp_add_edit(next, RP_SPLIT, first->origin->place,
              "now has %s in %d pieces%s, since ptxas holds its %d registers to the entry count of "
              "%d%s%s",
              wide->name, rp_divide_up(wide->registers, wide->piece),
              others ? rp_format(draft->arena, ", and %d more likewise", others) : "",
              wide->registers + wide->entry_overhead, draft->entry, wide->caveat ? "; " : "",
              wide->caveat ? wide->caveat : "");
  return true;
}
