// Turns a lowered gpu.module into a cubin, with regpool between LLVM's optimiser and its back end.
// A compiler needs only `serialise`; the rest is the least that makes it a program.
//
// usage: compile INPUT.mlir OUTPUT.cubin
#include <regpool/regpool-llvm.h>

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/LLVMIR/NVVMDialect.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Target/LLVM/NVVM/Target.h>
#include <mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>

using namespace mlir;
using Cubin = std::optional<SmallVector<char, 0>>;

static void show(const regpool_report *report, gpu::GPUModuleOp module) {
  if (const char *failure = regpool_report_failure(report))
    emitError(module.getLoc(), failure);
  for (size_t i = 0; const regpool_message *message = regpool_report_message(report, i); i++) {
    Operation *kernel = module.lookupSymbol(message->kernel);
    Location place = kernel ? kernel->getLoc() : module.getLoc();
    (message->severity == REGPOOL_ERROR     ? emitError(place)
     : message->severity == REGPOOL_WARNING ? emitWarning(place)
                                            : emitRemark(place))
        << message->text << " [" << message->code << "]";
  }
}

static Cubin serialise(gpu::GPUModuleOp module, NVVM::NVVMTargetAttr target) {
  // MLIR's IR does not name its GPU.
  std::string options = "arch=" + target.getChip().str();
  int status = REGPOOL_FAILED;
  // TargetOptions only refers to the callback, so this must be a variable that outlives it.
  auto repair = [&](llvm::Module &ir) {
    regpool_report *report;
    status = regpool_run_on_module(llvm::wrap(&ir), options.c_str(), &report);
    show(report, module);
    regpool_report_free(report);
    // The callback cannot fail, so leave the back end nothing to abort on.
    if (status != REGPOOL_OK)
      for (llvm::Function &function : ir)
        function.deleteBody();
  };
  gpu::TargetOptions settings(/*toolkitPath=*/{}, /*librariesToLink=*/{}, /*cmdOptions=*/{},
                              /*elfSection=*/{}, gpu::CompilationTarget::Binary,
                              /*getSymbolTableCallback=*/{}, /*initialLlvmIRCallback=*/{},
                              /*linkedLlvmIRCallback=*/{}, /*optimizedLlvmIRCallback=*/repair);
  Cubin cubin = cast<gpu::TargetAttrInterface>(target).serializeToObject(module, settings);
  return status == REGPOOL_OK ? cubin : std::nullopt;
}

static Cubin serialiseOnlyModule(ModuleOp file) {
  auto modules = llvm::to_vector(file.getOps<gpu::GPUModuleOp>());
  ArrayAttr targets = modules.size() == 1 ? modules[0].getTargetsAttr() : nullptr;
  if (targets && targets.size() == 1 && isa<NVVM::NVVMTargetAttr>(targets[0]))
    return serialise(modules[0], cast<NVVM::NVVMTargetAttr>(targets[0]));
  emitError(file.getLoc(), "expected one gpu.module with one #nvvm.target");
  return std::nullopt;
}

int main(int count, char **words) {
  if (count != 3) {
    llvm::errs() << "usage: compile INPUT.mlir OUTPUT.cubin\n";
    return 2;
  }
  DialectRegistry registry;
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
  MLIRContext context(registry);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler printer(sources, &context);

  OwningOpRef<ModuleOp> file = parseSourceFile<ModuleOp>(words[1], sources, &context);
  Cubin cubin = file ? serialiseOnlyModule(*file) : std::nullopt;
  if (!cubin)
    return 1;
  llvm::Error error = llvm::writeToOutput(words[2], [&](llvm::raw_ostream &out) {
    out.write(cubin->data(), cubin->size());
    return llvm::Error::success();
  });
  if (!error)
    return 0;
  llvm::errs() << "error: " << llvm::toString(std::move(error)) << "\n";
  return 1;
}
