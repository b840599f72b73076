// A small compiler on the public C call: host FILE OPTIONS. It optimises first, as a real one does,
// prints the report to standard error and the PTX to standard output, and exits with the status.
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <regpool/regpool-llvm.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  const char *triple = "nvptx64-nvidia-cuda";
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef buffer;
  LLVMModuleRef module;
  LLVMTargetRef target;
  char *error;
  if (argc != 3 || LLVMCreateMemoryBufferWithContentsOfFile(argv[1], &buffer, &error) ||
      LLVMParseIRInContext(context, buffer, &module, &error) ||
      LLVMGetTargetFromTriple(triple, &target, &error))
    abort();
  LLVMTargetMachineRef machine =
      LLVMCreateTargetMachine(target, triple, "sm_90a", "+ptx80", LLVMCodeGenLevelDefault,
                              LLVMRelocDefault, LLVMCodeModelDefault);
  LLVMPassBuilderOptionsRef tuning = LLVMCreatePassBuilderOptions();
  if (LLVMRunPasses(module, "default<O2>", machine, tuning))
    abort();

  regpool_report *report;
  int status = regpool_run_on_module(module, argv[2], &report);

  if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &error, &buffer))
    abort();
  fwrite(LLVMGetBufferStart(buffer), 1, LLVMGetBufferSize(buffer), stdout);
  LLVMDisposeMemoryBuffer(buffer);
  LLVMDisposePassBuilderOptions(tuning);
  LLVMDisposeTargetMachine(machine);
  LLVMContextDispose(context);

  if (status == REGPOOL_FAILED)
    fprintf(stderr, "failure: %s\n", regpool_report_failure(report));
  const regpool_kernel *kernel;
  for (size_t i = 0; (kernel = regpool_report_kernel(report, i)); i++)
    fprintf(stderr, "kernel %s: %d sites, entry %d\n", kernel->name, kernel->sites,
            kernel->entry_registers);
  const regpool_message *message;
  for (size_t i = 0; (message = regpool_report_message(report, i)); i++)
    fprintf(stderr, "message %s: %s\n", message->kernel, message->code);
  regpool_report_free(report);
  return status;
}
