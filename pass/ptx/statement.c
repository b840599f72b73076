#include "ptx/statement.h"

typedef struct {
  rp_arena *arena;
  rp_lexer lexer;
  rp_token token;
  size_t previous_end;
} scanner;

static void advance(scanner *s) {
  s->previous_end = s->token.end;
  rp_ptx_lex(&s->lexer, &s->token);
}

static bool accept(scanner *s, int kind) {
  if (s->token.kind != kind)
    return false;
  advance(s);
  return true;
}

static const char *text_since(const scanner *s, size_t begin) {
  return rp_copy(s->arena, s->lexer.text + begin, s->previous_end - begin);
}

static bool ends_expression(int kind) {
  return kind == RP_TOKEN_END || kind == RP_TOKEN_ERROR || (kind < 128 && strchr(",;{}[]", kind));
}

static bool read_expression(scanner *s, rp_spelling *operand) {
  size_t begin = s->token.begin;
  if (ends_expression(s->token.kind))
    return false;
  while (!ends_expression(s->token.kind))
    advance(s);
  RP_PUSH(s->arena, operand->items, text_since(s, begin));
  return true;
}

static bool read_list(scanner *s, rp_spelling *list) {
  do {
    if (!read_expression(s, list))
      return false;
  } while (accept(s, ','));
  return accept(s, '}');
}

static bool read_address(scanner *s, rp_spelling *address) {
  size_t begin = s->token.begin;
  if (accept(s, RP_TOKEN_WORD) || accept(s, RP_TOKEN_OPERAND)) {
    accept(s, RP_TOKEN_DIRECTIVE); // a vector's lane
    RP_PUSH(s->arena, address->items, text_since(s, begin));
    if (!accept(s, '+'))
      return accept(s, ']');
  }
  return read_expression(s, address) && accept(s, ']');
}

static bool read_operand(scanner *s, rp_spelling *operand) {
  rp_token first = s->token;
  if (accept(s, '{') || accept(s, '['))
    operand->bracket = first.kind;
  if (!(first.kind == '{'   ? read_list(s, operand)
        : first.kind == '[' ? read_address(s, operand)
                            : read_expression(s, operand)))
    return false;
  operand->text = text_since(s, first.begin);
  operand->is_literal = first.kind == RP_TOKEN_INTEGER && first.end == s->previous_end;
  operand->value = first.value;
  return true;
}

static bool read_guard(scanner *s, rp_statement *statement) {
  size_t begin = s->token.begin;
  statement->guard = "";
  if (!accept(s, '@'))
    return true;
  accept(s, '!');
  if (!accept(s, RP_TOKEN_WORD) && !accept(s, RP_TOKEN_OPERAND))
    return false;
  statement->guard = rp_format(s->arena, "%s ", text_since(s, begin));
  return true;
}

bool rp_read_statement(rp_arena *arena, rp_lexer lexer, rp_statement *statement) {
  scanner s = {.arena = arena, .lexer = lexer};
  *statement = (rp_statement){0};
  advance(&s);
  if (!read_guard(&s, statement))
    return false;
  statement->opcode = s.token;
  if (!accept(&s, RP_TOKEN_WORD))
    return false;
  for (; s.token.kind == RP_TOKEN_DIRECTIVE; advance(&s))
    RP_PUSH(arena, statement->modifiers, s.token);
  do {
    rp_spelling operand = {0};
    if (!read_operand(&s, &operand))
      return false;
    RP_PUSH(arena, statement->operands, operand);
  } while (accept(&s, ','));
  return s.token.kind == ';';
}

rp_block_text rp_open_block_text(rp_arena *arena, const char *text, size_t begin, size_t end) {
  size_t line = begin, indent = 0;
  while (line && text[line - 1] != '\n')
    line--;
  while (text[line + indent] == ' ' || text[line + indent] == '\t')
    indent++;
  const char *ending = line >= 2 && text[line - 2] == '\r' ? "\r\n" : "\n";
  rp_block_text block = {.text = {.arena = arena},
                         .line_break = rp_format(arena, "%s%.*s", ending, (int)indent, text + line),
                         .prefix = "split_"};
  // The block's names would hide the operands', as when a piece is split again.
  const char *statement = rp_copy(arena, text + begin, end - begin);
  for (int i = 2; strstr(statement, block.prefix); i++)
    block.prefix = rp_format(arena, "split%d_", i);
  rp_append(&block.text, "{");
  return block;
}

void rp_add_line(rp_block_text *block, const char *format, ...) {
  rp_text expanded = {.arena = block->text.arena};
  for (const char *mark; (mark = strchr(format, '#')); format = mark + 1)
    rp_append(&expanded, "%.*s%s", (int)(mark - format), format, block->prefix);
  rp_append(&expanded, "%s", format);

  rp_append(&block->text, "%s", block->line_break);
  va_list arguments;
  va_start(arguments, format);
  rp_append_list(&block->text, expanded.at, arguments);
  va_end(arguments);
}

void rp_add_mnemonic(rp_block_text *block, const rp_statement *statement, int modifier,
                     const char *spelling) {
  rp_add_line(block, "%s%.*s", statement->guard, (int)statement->opcode.size,
              statement->opcode.text);
  for (int i = 0; i < statement->modifiers.count; i++) {
    const rp_token *token = &statement->modifiers.at[i];
    if (i == modifier)
      rp_append(&block->text, ".%s", spelling);
    else
      rp_append(&block->text, ".%.*s", (int)token->size, token->text);
  }
  rp_append(&block->text, " ");
}

void rp_add_list(rp_block_text *block, const rp_spelling *list, int first, int count) {
  for (int i = 0; i < count; i++)
    rp_append(&block->text, "%s%s", i ? ", " : "{", list->items.at[first + i]);
  rp_append(&block->text, "}");
}

const char *rp_close_block_text(rp_block_text *block) {
  rp_add_line(block, "}");
  return block->text.at;
}
