// Registration and diagnostics: the two things that LLVM's C API cannot do.
#include "llvm/pass.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

// Made at load time, before the host parses its flags. In another LLVM that could crash.
static const auto *const flag = // NOLINT(bugprone-throwing-static-initialization)
    rp_host_major() != LLVM_VERSION_MAJOR
        ? nullptr
        : new cl::opt<std::string>("regpool-options", cl::desc("regpool's options, as in a;b=c"));

// LLVMContext::diagnose would exit at the first error where the host has no handler.
static bool diagnose(LLVMValueRef kernel, LLVMMetadataRef place, bool is_error, const char *text) {
  const Function &function = *unwrap<Function>(kernel);
  auto &host = const_cast<DiagnosticHandler &>(*function.getContext().getDiagHandlerPtr());
  host.HasErrors |= is_error;
  DebugLoc location(cast_or_null<DILocation>(unwrap(place)));
  return host.handleDiagnostics(
      DiagnosticInfoUnsupported(function, text, location, is_error ? DS_Error : DS_Warning));
}

namespace {
struct Pipeline {
  bool names_pass = false;
  std::vector<LLVMValueRef> first_functions;
};

struct Regpool : PassInfoMixin<Regpool> {
  enum Job { Start, Automatic, Named, Print } job;
  std::shared_ptr<Pipeline> pipeline;
  std::string options;

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) const {
    std::vector<LLVMValueRef> &first = pipeline->first_functions;
    rp_host host = {diagnose, [](const char *text) { errs() << text; },
                    [](LLVMModuleRef m, const char *text) {
                      unwrap(m)->getContext().emitError(Twine("regpool: ") + text);
                    },
                    first.data(), first.size()};
    std::string all = *flag + ";" + options;
    if (job == Start)
      for (Function &function : module)
        first.push_back(wrap(&function));
    else if (job == Print)
      rp_run_printer(wrap(&module), all.c_str(), &host);
    else if ((job == Named || !pipeline->names_pass) &&
             rp_run_pass(wrap(&module), all.c_str(), &host))
      return PreservedAnalyses::none();
    return PreservedAnalyses::all();
  }
  static StringRef name() {
    return "regpool";
  }
  static bool isRequired() {
    return true;
  }
};
} // namespace

static void register_passes(PassBuilder &builder) {
  auto pipeline = std::make_shared<Pipeline>();
  auto adder = [=](Regpool::Job job) {
    return
        [=](ModulePassManager &passes, auto...) { passes.addPass(Regpool{{}, job, pipeline, ""}); };
  };
  builder.registerPipelineStartEPCallback(adder(Regpool::Start));
  builder.registerOptimizerLastEPCallback(adder(Regpool::Automatic));
  builder.registerPipelineParsingCallback([=](StringRef name, ModulePassManager &passes, auto) {
    bool prints = name.consume_front("print<regpool");
    if (prints ? !name.consume_back(">") || !(name.empty() || name.consume_front(";"))
               : !name.consume_front("regpool") ||
                     !(name.empty() || (name.consume_front("<") && name.consume_back(">"))))
      return false;
    passes.addPass(Regpool{{}, prints ? Regpool::Print : Regpool::Named, pipeline, name.str()});
    return pipeline->names_pass = true;
  });
}

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
  if (!flag)
    fprintf(stderr, "regpool: this plugin is for LLVM %d; load regpool-llvm%u.so\n",
            LLVM_VERSION_MAJOR, rp_host_major());
  // The host refuses a plugin of version 0.
  return {flag ? LLVM_PLUGIN_API_VERSION : 0U, "regpool", RP_VERSION, register_passes};
}
