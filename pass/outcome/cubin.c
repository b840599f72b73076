// NVIDIA documents none of this format, so the tests compare what is read here with nvdisasm.
//
// Requests survive only in a whole program, and there ptxas puts a copy of each function that a
// kernel calls in the kernel's own section. Scanning that section therefore finds them all.
#include "outcome/cubin.h"

#include "outcome/system.h"

#include <gelf.h>
#include <string.h>

enum {
  MACHINE_CUDA = 190,
  SECTION_INFO = SHT_LOPROC, // .nv.info, and .nv.info.KERNEL, whose sh_info is the kernel's code
  SYMBOL_IS_KERNEL = 0x10,   // in st_other

  // An attribute is a format byte, a kind byte and 16 bits: a value, or the size of what follows.
  ATTRIBUTE_BYTES = 4,
  FORMAT_SIZED = 4,
  EIATTR_REGCOUNT = 0x2f, // a symbol's index and its count, 32 bits each
  EIATTR_REG_RECONFIG = 0x54,

  INSTRUCTION_BYTES = 16,
  OPCODE_MASK = 0xfff,
  USETMAXREG = 0x9c8,
  COUNT_BYTE = 4,
  COUNT_MASK = 0x3ff,
  MODE_BYTE = 9,
  MODE_MASK = 3,
  MODE_DEALLOC = 1,
};

typedef struct {
  rp_arena *arena;
  Elf *elf;
  rp_outcomes *outcomes;
  rp_map by_symbol, by_section; // to indexes in `outcomes`
} reader;

static const char damaged[] = "it is cut short or damaged";

static uint32_t little_endian(const unsigned char *bytes, int size) {
  uint32_t value = 0;
  while (size)
    value = value << 8 | bytes[--size];
  return value;
}

static Elf_Data *raw_data(Elf_Scn *section) {
  Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
  return data && (data->d_buf || !data->d_size) ? data : NULL;
}

static void read_requests(rp_arena *arena, const Elf_Data *code, rp_outcome *outcome) {
  for (size_t at = 0; at + INSTRUCTION_BYTES <= code->d_size; at += INSTRUCTION_BYTES) {
    const unsigned char *instruction = (const unsigned char *)code->d_buf + at;
    if ((little_endian(instruction, 2) & OPCODE_MASK) == USETMAXREG)
      RP_PUSH(arena, outcome->requests,
              (rp_request){(instruction[MODE_BYTE] & MODE_MASK) != MODE_DEALLOC,
                           (int)(little_endian(instruction + COUNT_BYTE, 2) & COUNT_MASK)});
  }
}

// With very many sections, a symbol's section is in a table of its own.
static Elf_Data *find_large_indexes(Elf *elf) {
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
    if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB_SHNDX)
      return elf_getdata(section, NULL);
  return NULL;
}

static bool read_symbols(reader *r, Elf_Scn *section, const GElf_Shdr *header) {
  Elf_Data *symbols = elf_getdata(section, NULL), *large_indexes = find_large_indexes(r->elf);
  GElf_Sym symbol;
  Elf32_Word index = 0;
  for (int i = 0; symbols && gelf_getsymshndx(symbols, large_indexes, i, &symbol, &index); i++) {
    if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & SYMBOL_IS_KERNEL) ||
        symbol.st_shndx == SHN_UNDEF)
      continue;
    if (symbol.st_shndx != SHN_XINDEX)
      index = symbol.st_shndx;
    const char *name = elf_strptr(r->elf, header->sh_link, symbol.st_name);
    if (!name)
      return false;
    rp_map_set(r->arena, &r->by_symbol, (uint64_t)i, r->outcomes->count);
    rp_map_set(r->arena, &r->by_section, index, r->outcomes->count);
    RP_PUSH(r->arena, *r->outcomes, (rp_outcome){.kernel = rp_copy(r->arena, name, strlen(name))});
  }
  return symbols != NULL;
}

static bool read_attributes(reader *r, Elf_Scn *section, const GElf_Shdr *header) {
  const Elf_Data *data = raw_data(section);
  if (!data)
    return false;
  for (size_t at = 0; at + ATTRIBUTE_BYTES <= data->d_size;) {
    const unsigned char *attribute = (const unsigned char *)data->d_buf + at;
    size_t size = attribute[0] == FORMAT_SIZED ? little_endian(attribute + 2, 2) : 0;
    const unsigned char *value = attribute + ATTRIBUTE_BYTES;
    if ((at += ATTRIBUTE_BYTES + size) > data->d_size)
      return false;
    int kernel;
    if (attribute[1] == EIATTR_REGCOUNT && size == 8 &&
        (kernel = rp_map_get(&r->by_symbol, little_endian(value, 4))) >= 0)
      r->outcomes->at[kernel].entry = (int)little_endian(value + 4, 2);
    if (attribute[1] == EIATTR_REG_RECONFIG &&
        (kernel = rp_map_get(&r->by_section, header->sh_info)) >= 0 &&
        !r->outcomes->at[kernel].keeps_requests) {
      const Elf_Data *code = raw_data(elf_getscn(r->elf, header->sh_info));
      if (!code)
        return false;
      r->outcomes->at[kernel].keeps_requests = true;
      read_requests(r->arena, code, &r->outcomes->at[kernel]);
    }
  }
  return true;
}

// Returns how many sections have this type, or -1 if one is unreadable.
static int read_sections(reader *r, uint32_t type,
                         bool (*read)(reader *, Elf_Scn *, const GElf_Shdr *)) {
  int count = 0;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(r->elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || (header.sh_type == type && !read(r, section, &header)))
      return -1;
    count += header.sh_type == type;
  }
  return count;
}

static const char *read_file(void *context) {
  reader *r = context;
  GElf_Ehdr header;
  if (!r->elf || !gelf_getehdr(r->elf, &header))
    return "it is not an ELF file";
  if (header.e_machine != MACHINE_CUDA)
    return "it is not for an NVIDIA GPU";
  if (read_sections(r, SHT_SYMTAB, read_symbols) != 1 ||
      read_sections(r, SECTION_INFO, read_attributes) < 0)
    return damaged;
  return NULL;
}

static void close_file(void *context) {
  elf_end(((reader *)context)->elf);
}

const char *rp_read_cubin(rp_arena *arena, char *bytes, size_t size, rp_outcomes *outcomes) {
  elf_version(EV_CURRENT);
  reader r = {.arena = arena, .elf = size ? elf_memory(bytes, size) : NULL, .outcomes = outcomes};
  return rp_protect(arena, &r, read_file, close_file);
}
