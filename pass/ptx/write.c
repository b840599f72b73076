// Turns bounds and changes into patches on the original bytes, and copies everything between them.
#include "ptx/module.h"

#include <stdlib.h>

typedef struct {
  size_t begin, end;
  const char *text;
  size_t statement; // with `sequence`, it orders insertions at one offset
  int sequence;
} patch;

typedef struct {
  rp_arena *arena;
  const char *text;
  size_t size;
  bool is_asm;
  RP_VECTOR(patch) patches;
  rp_map made;
  size_t opened_brace; // the last one that was moved to a line of its own
} writer;

static void replace(writer *w, size_t statement, size_t begin, size_t end, const char *text) {
  RP_PUSH(w->arena, w->patches, {begin, end, text, statement, w->patches.count});
}

static size_t blanks_before(const writer *w, size_t at) {
  while (at && rp_is_blank(w->text[at - 1]))
    at--;
  return at;
}

static size_t blanks_after(const writer *w, size_t at) {
  while (at < w->size && rp_is_blank(w->text[at]))
    at++;
  return at;
}

static bool starts_line(const writer *w, size_t at) {
  return at && w->text[at - 1] == '\n';
}

// The ending of the line before `at`, or of the first line.
static const char *line_ending(const writer *w, size_t at) {
  const char *end = starts_line(w, at) ? w->text + at - 1 : memchr(w->text, '\n', w->size);
  return end && end > w->text && end[-1] == '\r' ? "\r\n" : "\n";
}

static const char *site_text(const writer *w, rp_request request) {
  return rp_format(w->arena, "setmaxnreg.%s.sync.aligned.u32 %d;",
                   request.increases ? "inc" : "dec", request.count);
}

// Rewrites the direction and the count, and leaves the guard, the spacing and any comment.
static void set_site(writer *w, const rp_origin *origin, rp_request request) {
  rp_lexer lexer = rp_ptx_lexer(w->text, origin->end, w->is_asm);
  lexer.next = origin->begin;
  rp_token token, direction = {0};
  do
    rp_ptx_lex(&lexer, &token);
  while (token.kind != RP_TOKEN_END && !rp_spells(&token, "setmaxnreg"));
  if (token.kind == RP_TOKEN_END)
    return;
  size_t opcode = token.begin;
  for (rp_ptx_lex(&lexer, &token); token.kind == RP_TOKEN_DIRECTIVE; rp_ptx_lex(&lexer, &token))
    if (rp_spells(&token, "inc") || rp_spells(&token, "dec"))
      direction = token;
  size_t begin = token.begin, end = begin;
  for (; token.kind != RP_TOKEN_END && token.kind != ';'; rp_ptx_lex(&lexer, &token))
    end = token.end;
  if (!direction.size || !rp_is_blank(w->text[begin - 1])) {
    replace(w, origin->begin, opcode, origin->end, site_text(w, request));
    return;
  }
  replace(w, origin->begin, direction.begin, direction.end, request.increases ? ".inc" : ".dec");
  replace(w, origin->begin, begin, end, rp_format(w->arena, "%d", request.count));
}

// A statement that has a line to itself takes the line with it.
static void delete_text(writer *w, size_t begin, size_t end) {
  size_t line = blanks_before(w, begin), after = blanks_after(w, end);
  if (starts_line(w, line) && after < w->size && w->text[after] == '\n')
    replace(w, begin, line, after + 1, "");
  else
    replace(w, begin, begin, end, "");
}

// Adds a line at `line`, indented like the one that is there.
static void insert_line(writer *w, size_t statement, size_t line, const char *text) {
  size_t indent = 0;
  while (line + indent < w->size &&
         (w->text[line + indent] == ' ' || w->text[line + indent] == '\t'))
    indent++;
  replace(w, statement, line, line,
          rp_format(w->arena, "%.*s%s%s", (int)indent, w->text + line, text, line_ending(w, line)));
}

static void insert_site(writer *w, const rp_origin *origin, rp_request request) {
  const char *site = site_text(w, request);
  size_t begin = origin->begin, end = origin->end;
  if (end == begin || w->text[end - 1] != ':') {
    if (starts_line(w, blanks_before(w, begin)))
      insert_line(w, begin, blanks_before(w, begin), site);
    else
      replace(w, begin, begin, begin, rp_format(w->arena, "%s ", site));
    return;
  }
  size_t rest = blanks_after(w, end);
  const char *newline = memchr(w->text + rest, '\n', w->size - rest);
  if (newline && (newline == w->text + rest || strncmp(w->text + rest, "//", 2) == 0))
    insert_line(w, begin, (size_t)(newline - w->text) + 1, site);
  else
    replace(w, begin, end, end, rp_format(w->arena, " %s", site));
}

static void add_change(writer *w, const rp_change *change) {
  // A site is set or deleted once, and an anchor gets each request once.
  uint64_t what = change->kind == RP_INSERT_SITE
                      ? 1 + (uint64_t)change->request.count * 2 + change->request.increases
                      : 0;
  uint64_t key = rp_mix(change->origin->begin, what);
  if (rp_map_get(&w->made, key) >= 0)
    return;
  rp_map_set(w->arena, &w->made, key, 1);
  switch (change->kind) {
  case RP_SET_SITE: set_site(w, change->origin, change->request); break;
  case RP_INSERT_SITE: insert_site(w, change->origin, change->request); break;
  case RP_DELETE_SITE: delete_text(w, change->origin->begin, change->origin->end); break;
  default: break;
  }
}

static void set_bound(writer *w, const rp_definition *definition, rp_bound_kind kind,
                      const int *values) {
  if (!values[0])
    return;
  rp_text text = {.arena = w->arena};
  rp_append(&text, ".%s %d", rp_ptx_bound_names[kind], values[0]);
  if (kind == RP_MAXNTID || kind == RP_REQNTID)
    rp_append(&text, ", %d, %d", rp_max(values[1], 1), rp_max(values[2], 1));

  bool is_replaced = false;
  for (int i = 0; i < definition->bounds.count; i++) {
    const rp_bound_text *old = &definition->bounds.at[i];
    // ptxas refuses a kernel that has both thread bounds.
    if (old->kind == kind || (old->kind == RP_MAXNTID && kind == RP_REQNTID)) {
      replace(w, old->begin, old->begin, old->end, text.at);
      is_replaced = true;
    }
  }
  if (is_replaced)
    return;
  size_t brace = definition->brace, line = blanks_before(w, brace);
  const char *ending = line_ending(w, line);
  if (starts_line(w, line)) {
    replace(w, brace, line, line, rp_format(w->arena, "%s%s", text.at, ending));
    return;
  }
  // The brace shares the signature's line, which the first new bound ends.
  bool is_first = w->opened_brace != brace;
  w->opened_brace = brace;
  replace(w, brace, is_first ? line : brace, brace,
          rp_format(w->arena, "%s%s%s", is_first ? ending : "", text.at, ending));
}

static void set_bounds(writer *w, const rp_ptx_module *module, const rp_kernel_report *kernel) {
  const rp_definition *definition = &module->definitions.at[kernel->function];
  const rp_bounds *old = &module->module.functions.at[kernel->function].bounds;
  const rp_bounds *bounds = &kernel->new_bounds;
  if (!old->required_threads[0] && !bounds->required_threads[0])
    set_bound(w, definition, RP_MAXNTID, bounds->max_threads);
  set_bound(w, definition, RP_REQNTID, bounds->required_threads);
  set_bound(w, definition, RP_MINNCTAPERSM, &bounds->min_ctas);
  set_bound(w, definition, RP_MAXNREG, &bounds->max_registers);
}

static int compare_patches(const void *left, const void *right) {
  const patch *a = left, *b = right;
  if (a->begin != b->begin)
    return a->begin < b->begin ? -1 : 1;
  if (a->end != b->end)
    return a->end < b->end ? -1 : 1;
  if (a->statement != b->statement)
    return a->statement < b->statement ? -1 : 1;
  return a->sequence - b->sequence;
}

static void apply(writer *w, rp_text *out) {
  if (w->patches.count)
    qsort(w->patches.at, (size_t)w->patches.count, sizeof(patch), compare_patches);
  size_t copied = 0;
  for (int i = 0; i < w->patches.count; i++) {
    const patch *next = &w->patches.at[i];
    if (next->begin > copied)
      rp_append_bytes(out, w->text + copied, next->begin - copied);
    rp_append_bytes(out, next->text, strlen(next->text));
    copied = next->end > copied ? next->end : copied;
  }
  rp_append_bytes(out, w->text + copied, w->size - copied);
}

void rp_write_ptx(const rp_module *module, const rp_report *report, rp_text *out) {
  const rp_ptx_module *whole = (const rp_ptx_module *)module;
  writer w = {.arena = out->arena, .text = whole->text, .size = whole->size};
  for (int k = 0; k < report->kernels.count; k++) {
    const rp_kernel_report *kernel = &report->kernels.at[k];
    set_bounds(&w, whole, kernel);
    for (int i = 0; i < kernel->changes.count; i++)
      add_change(&w, &kernel->changes.at[i]);
  }
  apply(&w, out);
}

void rp_write_asm(const char *text, size_t size, const rp_change *changes, int count,
                  rp_text *out) {
  writer w = {.arena = out->arena, .text = text, .size = size, .is_asm = true};
  for (int i = 0; i < count; i++)
    add_change(&w, &changes[i]);
  apply(&w, out);
}
