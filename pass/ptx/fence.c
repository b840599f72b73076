#include "ptx/fence.h"

#include "ptx/statement.h"

static void skip_unless_guarded(rp_block_text *block, rp_lexer *lexer) {
  rp_token guard;
  rp_ptx_lex(lexer, &guard);
  bool negated = guard.kind == '!';
  if (negated)
    rp_ptx_lex(lexer, &guard);
  rp_add_line(block, "@%s%.*s bra #past;", negated ? "" : "!", (int)(guard.end - guard.begin),
              lexer->text + guard.begin);
}

const char *rp_fence_trap(rp_arena *arena, const char *text, bool is_asm, const rp_origin *origin) {
  rp_lexer lexer = rp_ptx_lexer(text, origin->end, is_asm);
  lexer.next = origin->begin;
  rp_token first;
  rp_ptx_lex(&lexer, &first);

  rp_block_text block = rp_open_block_text(arena, text, origin->begin, origin->end);
  rp_add_line(&block, ".reg .b32 #sms;");
  rp_add_line(&block, ".reg .pred #none;");
  if (first.kind == '@')
    skip_unless_guarded(&block, &lexer);
  // Every GPU has an SM, but ptxas does not know that. The order of the two ways out matters.
  rp_add_line(&block, "mov.u32 #sms, %%nsmid;");
  rp_add_line(&block, "setp.eq.u32 #none, #sms, 0;");
  rp_add_line(&block, "@#none bra #fence;");
  rp_add_line(&block, "trap;");
  rp_add_line(&block, "#fence: bra.uni #fence;");
  if (first.kind == '@')
    rp_add_line(&block, "#past:");
  return rp_close_block_text(&block);
}
