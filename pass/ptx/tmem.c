#include "ptx/tmem.h"

#include <stdio.h>

// The overheads are measured with ptxas 13.0.
enum { ENTRY_OVERHEAD = 18, LOAD_OVERHEAD = 8 };

static const rp_tmem_shape SHAPES[] = {
    {"32x32b", 1, 1, false},  {"16x32bx2", 1, 1, true}, {"16x64b", 1, 2, false},
    {"16x128b", 2, 4, false}, {"16x256b", 4, 8, false},
};

const rp_tmem_shape *rp_find_tmem_shape(const char *name, size_t size) {
  for (int i = 0; i < RP_COUNT_OF(SHAPES); i++)
    if (rp_spells(&(rp_token){.text = name, .size = size}, SHAPES[i].name))
      return &SHAPES[i];
  return NULL;
}

int rp_tmem_columns(const rp_tmem_access *access, int registers) {
  return registers / access->shape->registers * access->shape->columns * (access->packs ? 2 : 1);
}

void rp_set_tmem_overhead(rp_wide *wide, bool loads) {
  wide->entry_overhead = ENTRY_OVERHEAD;
  wide->role_overhead = loads ? LOAD_OVERHEAD : 0;
}

void rp_allow_tmem_split(rp_wide *wide, const rp_tmem_access *access, rp_operand half_offset) {
  // Where both halves store to one column, pieces could change which of them wins.
  if (access->shape->has_halves && !access->loads &&
      (half_offset.variable >= 0 || half_offset.constant > INT16_MAX ||
       (int)half_offset.constant < rp_tmem_columns(access, access->registers))) {
    wide->refusal = "it is not split, since its two halves may store to the same columns";
    return;
  }
  wide->refusal = NULL;
  wide->piece_step = access->shape->registers;
  wide->needs_halving = true;
  wide->caveat = "this split follows the PTX ISA, and has not been run on hardware";
}

// False if a modifier is not known.
static bool read_modifiers(const rp_statement *statement, rp_tmem_statement *tmem) {
  rp_tmem_access *access = &tmem->access;
  for (int i = 0; i < statement->modifiers.count; i++) {
    const rp_token *modifier = &statement->modifiers.at[i];
    const rp_tmem_shape *shape = rp_find_tmem_shape(modifier->text, modifier->size);
    if (shape)
      access->shape = shape;
    else if (rp_spells(modifier, "ld"))
      access->loads = true;
    else if (rp_spells(modifier, "pack::16b") || rp_spells(modifier, "unpack::16b"))
      access->packs = true;
    else if (rp_begins(modifier, "x") && tmem->repeat < 0)
      tmem->repeat = i;
    else if (!rp_spells(modifier, "st") && !rp_spells(modifier, "sync") &&
             !rp_spells(modifier, "aligned") && !rp_spells(modifier, "b32"))
      return false;
  }
  return access->shape && tmem->repeat >= 0;
}

// A load is `vector, [address]` and a store `[address], vector`. A half offset follows the address.
static const rp_spelling *vector_of(const rp_statement *statement, const rp_tmem_access *access) {
  return &statement->operands.at[access->loads ? 0 : statement->operands.count - 1];
}

static const rp_spelling *address_of(const rp_statement *statement, const rp_tmem_access *access) {
  return &statement->operands.at[access->loads ? 1 : 0];
}

const char *rp_parse_tmem(const rp_statement *statement, rp_tmem_statement *tmem) {
  *tmem = (rp_tmem_statement){.repeat = -1};
  rp_tmem_access *access = &tmem->access;
  if (!read_modifiers(statement, tmem))
    return "regpool splits only plain loads and stores of tensor memory";
  if (statement->operands.count != 2 + access->shape->has_halves ||
      vector_of(statement, access)->bracket != '{' || address_of(statement, access)->bracket != '[')
    return "it is not split, since its operands are not those that the ISA lists";

  int registers = access->registers = vector_of(statement, access)->items.count;
  char expected[sizeof "x-2147483648"];
  snprintf(expected, sizeof expected, "x%d", registers / access->shape->registers);
  const rp_token *repeat = &statement->modifiers.at[tmem->repeat];
  if (registers > RP_TMEM_MAX_REGISTERS || registers & (registers - 1) ||
      !(repeat->is_spliced || rp_spells(repeat, expected)))
    return "it is not split, since its count does not suit its shape and its registers";
  return NULL;
}

void rp_write_tmem(rp_block_text *block, const rp_statement *statement,
                   const rp_tmem_statement *tmem, int piece) {
  const rp_tmem_access *access = &tmem->access;
  const rp_spelling *vector = vector_of(statement, access),
                    *address = address_of(statement, access);
  // A copy, since the first piece may load into the register that holds the address.
  rp_add_line(block, ".reg .b32 #at;");
  if (address->items.count > 1)
    rp_add_line(block, "add.s32 #at, %s, %s;", address->items.at[0], address->items.at[1]);
  else
    rp_add_line(block, "mov.b32 #at, %s;", address->items.at[0]);

  const char *repeat = rp_format(block->text.arena, "x%d", piece / access->shape->registers);
  for (int first = 0; first < access->registers; first += piece) {
    rp_add_mnemonic(block, statement, tmem->repeat, repeat);
    for (int i = 0; i < statement->operands.count; i++) {
      const rp_spelling *operand = &statement->operands.at[i];
      if (operand == vector)
        rp_add_list(block, vector, first, piece);
      else if (operand == address)
        rp_append(&block->text, "[%sat + %d]", block->prefix, rp_tmem_columns(access, first));
      else
        rp_append(&block->text, "%s", operand->text);
      rp_append(&block->text, "%s", i + 1 < statement->operands.count ? ", " : ";");
    }
  }
}
