#include "verdict.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <regpool/regpool-llvm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MESSAGES = 64, LONGEST_CODE = 40 };

static int by_text(const void *a, const void *b) {
  return strcmp(a, b);
}

static void read_report(int status, regpool_report *report, verdict *out) {
  static const char *const SEVERITIES[] = {"note", "warning", "error"};
  const regpool_kernel *kernel = regpool_report_kernel(report, 0);
  text *texts[] = {&out->findings, &out->edits, &out->said, &out->output};
  for (int i = 0; i < COUNT_OF(texts); i++)
    clear(texts[i]);
  out->has_error = status != REGPOOL_OK;
  out->threads = kernel ? kernel->threads : 0;
  out->entry = kernel ? kernel->entry_registers : 0;
  if (status == REGPOOL_FAILED) {
    append(&out->findings, "error:unreadable ");
    append(&out->said, "%s\n", regpool_report_failure(report));
    return;
  }
  append(&out->said, "%s", regpool_report_text(report, 0));
  char codes[MOST_MESSAGES][LONGEST_CODE];
  size_t count = 0;
  for (const regpool_message *m;
       count < MOST_MESSAGES && (m = regpool_report_message(report, count));)
    snprintf(codes[count++], LONGEST_CODE, "%s:%s ", SEVERITIES[m->severity], m->code);
  qsort(codes, count, LONGEST_CODE, by_text);
  for (size_t i = 0; i < count; i++)
    if (!i || strcmp(codes[i], codes[i - 1]) != 0)
      append(codes[i][0] == 'n' ? &out->edits : &out->findings, "%s", codes[i]);
}

bool says(const verdict *v, const char *finding) {
  return strstr(v->findings.at, finding);
}

void ask_about_ptx(const char *ptx, const char *options, bool repairs, const char *ptxas,
                   verdict *out) {
  regpool_report *report;
  int status = (repairs ? regpool_fix_ptx : regpool_check_ptx)(
      "k.ptx", ptx, strlen(ptx), options, ptxas ? ptxas : REGPOOL_NO_PTXAS, &report);
  read_report(status, report, out);
  if (repairs && !out->has_error)
    append(&out->output, "%s", regpool_report_output(report, NULL));
  regpool_report_free(report);
}

static LLVMModuleRef parse(const char *ir) {
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(ir, strlen(ir), "k.ll", true);
  LLVMModuleRef module;
  char *message;
  if (LLVMParseIRInContext(LLVMContextCreate(), buffer, &module, &message))
    give_up("LLVM cannot parse the IR: %s", message);
  return module;
}

static void dispose(LLVMModuleRef module) {
  LLVMContextDispose(LLVMGetModuleContext(module));
}

static LLVMTargetMachineRef target_machine(void) {
  static const char TRIPLE[] = "nvptx64-nvidia-cuda";
  static LLVMTargetMachineRef machine;
  if (machine)
    return machine;
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  LLVMTargetRef target;
  char *message;
  if (LLVMGetTargetFromTriple(TRIPLE, &target, &message))
    give_up("%s", message);
  return machine = LLVMCreateTargetMachine(target, TRIPLE, "sm_90a", "+ptx80", LLVMCodeGenLevelLess,
                                           LLVMRelocDefault, LLVMCodeModelDefault);
}

static void print_ir(LLVMModuleRef module, text *out) {
  char *message = NULL;
  if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
    give_up("the IR is not valid: %s", message);
  LLVMDisposeMessage(message);
  char *ir = LLVMPrintModuleToString(module);
  clear(out);
  append(out, "%s", ir);
  LLVMDisposeMessage(ir);
}

void compile(const char *ir, text *out) {
  LLVMModuleRef module = parse(ir);
  LLVMMemoryBufferRef buffer;
  char *message;
  if (LLVMTargetMachineEmitToMemoryBuffer(target_machine(), module, LLVMAssemblyFile, &message,
                                          &buffer))
    give_up("LLVM cannot emit PTX: %s", message);
  clear(out);
  append(out, "%.*s", (int)LLVMGetBufferSize(buffer), LLVMGetBufferStart(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  dispose(module);
}

void ask_about_ir(const char *ir, const char *options, verdict *out) {
  LLVMModuleRef module = parse(ir);
  regpool_report *report;
  int status = regpool_run_on_module(module, options, &report);
  read_report(status, report, out);
  regpool_report_free(report);
  if (out->edits.size && !out->has_error)
    print_ir(module, &out->output);
  dispose(module);
}

void optimise(const char *ir, const char *passes, text *optimised) {
  LLVMModuleRef module = parse(ir);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  if (LLVMRunPasses(module, passes, target_machine(), options))
    give_up("LLVM cannot run %s", passes);
  LLVMDisposePassBuilderOptions(options);
  print_ir(module, optimised);
  dispose(module);
}
