// One pass over the calls of a module finds its sites. Inline asm has no list of uses to walk.
#include "ptx/ptx.h"
#include "llvm/compat.h"
#include "llvm/reader.h"

#include <llvm-c/DebugInfo.h>

typedef struct {
  rp_ir_module *module;
  LLVMValueRef intrinsics[2];
  rp_map sites_in_asm;
} scanner;

const char *rp_site_intrinsic(bool increases) {
  return increases ? "llvm.nvvm.setmaxnreg.inc.sync.aligned.u32"
                   : "llvm.nvvm.setmaxnreg.dec.sync.aligned.u32";
}

const char *rp_string_attribute(rp_arena *arena, LLVMValueRef function, const char *name) {
  LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(
      function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, name, (unsigned)strlen(name));
  unsigned size = 0;
  const char *text = attribute ? LLVMGetStringAttributeValue(attribute, &size) : NULL;
  return size ? rp_copy(arena, text, size) : NULL;
}

LLVMValueRef rp_callee_of(LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  while (LLVMIsAGlobalAlias(callee))
    callee = LLVMAliasGetAliasee(callee);
  return callee;
}

static const char *file_of(rp_ir_module *module, LLVMMetadataRef scope) {
  LLVMMetadataRef file = LLVMDIScopeGetFile(scope);
  if (!file)
    return module->model.file;
  int index = rp_map_get(&module->file_index, rp_key(file));
  if (module->files.at && index >= 0)
    return module->files.at[index].name;
  unsigned size;
  const char *name = LLVMDIFileGetFilename(file, &size);
  name = rp_copy(module->arena, name, size);
  rp_map_set(module->arena, &module->file_index, rp_key(file), module->files.count);
  RP_PUSH(module->arena, module->files, {name, scope});
  return name;
}

rp_place rp_place_of(rp_ir_module *module, LLVMValueRef instruction, rp_place fallback) {
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
  while (location && LLVMDILocationGetInlinedAt(location))
    location = LLVMDILocationGetInlinedAt(location);
  if (!location || !LLVMDILocationGetLine(location))
    return fallback;
  return (rp_place){file_of(module, LLVMDILocationGetScope(location)),
                    (int)LLVMDILocationGetLine(location), (int)LLVMDILocationGetColumn(location)};
}

LLVMMetadataRef rp_location_of(const rp_ir_module *module, rp_place place) {
  for (int i = 0; place.line && i < module->files.count; i++)
    if (strcmp(module->files.at[i].name, place.file) == 0)
      return LLVMDIBuilderCreateDebugLocation(LLVMGetModuleContext(module->llvm),
                                              (unsigned)place.line, (unsigned)place.column,
                                              module->files.at[i].scope, NULL);
  return NULL;
}

// The word may stand in a comment, so the PTX reader has the last say.
static int count_asm_sites(rp_arena *arena, LLVMValueRef assembly) {
  size_t size, constraints_size;
  const char *text = LLVMGetInlineAsmAsmString(assembly, &size);
  if (!size || !strstr(text, "setmaxnreg"))
    return 0;
  // Each operand has a constraint of at least one character.
  LLVMGetInlineAsmConstraintString(assembly, &constraints_size);
  rp_origin origin = {0};
  rp_code code = {.arena = arena, .origin = &origin};
  rp_operands operands = {0};
  for (size_t i = 0; i < constraints_size; i++)
    RP_PUSH(arena, operands, rp_variable(rp_new_variable(&code, 1)));
  rp_asm call = {
      .text = text, .size = size, .operands = operands.at, .operand_count = operands.count};
  // Reading the body will say what is wrong.
  if (rp_read_asm(&code, &call))
    return 1;
  int count = 0;
  for (int i = 0; i < code.operations.count; i++)
    count += code.operations.at[i].opcode == RP_SITE;
  return count;
}

static void scan_call(scanner *s, LLVMValueRef call, rp_function *function) {
  LLVMValueRef callee = rp_callee_of(call);
  if (callee == s->intrinsics[0] || callee == s->intrinsics[1]) {
    function->site_count++;
  } else if (LLVMIsAInlineAsm(callee)) {
    int count = rp_map_get(&s->sites_in_asm, rp_key(callee));
    if (count < 0) {
      count = count_asm_sites(s->module->arena, callee);
      rp_map_set(s->module->arena, &s->sites_in_asm, rp_key(callee), count);
    }
    function->site_count += count;
  } else if (LLVMIsAFunction(callee) && !LLVMIsDeclaration(callee)) {
    function->makes_calls = true;
  }
}

static void add_function(scanner *s, LLVMValueRef value) {
  rp_ir_module *module = s->module;
  rp_arena *arena = module->arena;
  const char *name = rp_name_of(value);
  rp_function function = {.name = rp_copy(arena, name, strlen(name)),
                          .place = {.file = module->model.file},
                          .target = rp_string_attribute(arena, value, "target-cpu"),
                          .options = rp_string_attribute(arena, value, "regpool")};
  LLVMMetadataRef subprogram = LLVMGetSubprogram(value);
  if (subprogram)
    function.place =
        (rp_place){file_of(module, subprogram), (int)LLVMDISubprogramGetLine(subprogram), 0};
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(value); b; b = LLVMGetNextBasicBlock(b))
    for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i)) {
      function.size++;
      if (LLVMIsACallInst(i))
        scan_call(s, i, &function);
    }
  rp_map_set(arena, &module->function_index, rp_key(value), module->functions.count);
  RP_PUSH(arena, module->functions, value);
  RP_PUSH(arena, module->model.functions, function);
}

// Full debug info is what -G asks for. The C API shows a unit's kind only as text.
static bool has_full_debug_info(const rp_ir_module *module) {
  unsigned count = LLVMGetNamedMetadataNumOperands(module->llvm, "llvm.dbg.cu");
  LLVMValueRef *units = RP_NEW(module->arena, LLVMValueRef, count);
  LLVMGetNamedMetadataOperands(module->llvm, "llvm.dbg.cu", units);
  bool found = false;
  for (unsigned i = 0; i < count && !found; i++) {
    char *text = LLVMPrintValueToString(units[i]);
    found = strstr(text, ", emissionKind: FullDebug") != NULL;
    LLVMDisposeMessage(text);
  }
  return found;
}

// Every external array is the start of the dynamic shared memory.
static void number_shared_variables(rp_ir_module *module) {
  int count = 0;
  for (LLVMValueRef g = LLVMGetFirstGlobal(module->llvm); g; g = LLVMGetNextGlobal(g))
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(g)) == RP_SHARED_SPACE)
      rp_map_set(module->arena, &module->shared_index, rp_key(g),
                 LLVMIsDeclaration(g) ? 0 : ++count);
}

rp_ir_module *rp_read_ir(rp_arena *arena, LLVMModuleRef llvm, const char *file) {
  size_t size = file ? strlen(file) : 0;
  if (!file)
    file = LLVMGetModuleIdentifier(llvm, &size);
  rp_ir_module *module = RP_NEW(arena, rp_ir_module, 1);
  *module = (rp_ir_module){
      .model = {.file = rp_copy(arena, file, size), .is_ir = true, .read_body = rp_read_ir_body},
      .arena = arena,
      .llvm = llvm};
  const char *triple = LLVMGetTarget(llvm);
  if (*triple && !rp_has_prefix(triple, "nvptx") && !rp_has_prefix(triple, "unknown"))
    return module;

  scanner s = {.module = module,
               .intrinsics = {LLVMGetNamedFunction(llvm, rp_site_intrinsic(false)),
                              LLVMGetNamedFunction(llvm, rp_site_intrinsic(true))}};
  for (LLVMValueRef f = LLVMGetFirstFunction(llvm); f; f = LLVMGetNextFunction(f))
    if (LLVMGetFirstBasicBlock(f))
      add_function(&s, f);
  rp_read_bounds(module);
  number_shared_variables(module);
  module->is_debug = has_full_debug_info(module);
  for (int i = 0; i < module->functions.count; i++)
    module->model.functions.at[i].is_debug = module->is_debug;
  return module;
}
