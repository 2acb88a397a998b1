//===- Tool.cpp - What mx-compile and mx-run share ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Driver/Tool.h"

#include "CommandLine.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Remarks.h"
#include "mx/Pipelines/Registration.h"
#include "mx/Plugin/Plugin.h"
#include "mx/Support/Files.h"
#include "mx/Support/Locations.h"
#include "mx/Support/Progress.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/thread.h"

#include <csignal>
#include <thread>

using namespace mlir;
using namespace mlir::mx;
namespace cl = llvm::cl;

static constexpr int kMaxThreads = 1024;

/// Parsers and analyses recurse as deeply as a model nests. Only the pages that
/// they reach take memory.
static constexpr unsigned kStackBytes = 256 << 20;

InFlightDiagnostic Invocation::emitError() const {
  return mlir::emitError(UnknownLoc::get(&context));
}

LogicalResult Invocation::report(llvm::Error error) const {
  if (error)
    return emitError() << llvm::toString(std::move(error));
  return success();
}

cl::OptionCategory &mx::getToolCategory() {
  static cl::OptionCategory category("Tool options");
  return category;
}

namespace {
/// The flags that `mx-run` also takes for a compiled model.
struct CommonFlags {
  cl::opt<int> threads{"threads", cl::value_desc("N"), cl::init(1),
                       cl::desc("Threads to use; 1 by default"),
                       cl::cat(getToolCategory())};
  cl::opt<bool> profile{"profile", cl::desc("Time each kernel"),
                        cl::cat(getToolCategory())};
  cl::opt<std::string> remarks{
      "remarks", cl::value_desc("regex"), cl::ValueOptional,
      cl::desc("Show the compiler's decisions, of all or some categories"),
      cl::cat(getToolCategory())};
};
} // namespace

/// Leaves LLVM's thousands of flags to `--help-hidden`.
static void hideForeignFlags() {
  constexpr StringRef kForeign[] = {"General options", "IR2Vec Options",
                                    "MIR2Vec Options", "Polly Options"};
  for (auto &[name, option] : cl::getRegisteredOptions())
    if (llvm::is_contained(kForeign, option->Categories.front()->getName()) &&
        option->getOptionHiddenFlag() == cl::NotHidden && name != "help")
      option->setHiddenFlag(cl::Hidden);
}

static StringRef findGivenFlag(const cl::OptionCategory &category) {
  for (auto &[name, option] : cl::getRegisteredOptions())
    if (option->getNumOccurrences() &&
        llvm::is_contained(option->Categories, &category))
      return name;
  return "";
}

/// Failures to optimise are always shown, and the other remarks on request.
static LogicalResult enableRemarks(Invocation &invocation,
                                   const cl::opt<std::string> &flag) {
  remark::RemarkCategories categories{.failed = ".*"};
  if (flag.getNumOccurrences()) {
    std::string pattern = flag.empty() ? ".*" : flag.getValue(), why;
    if (!llvm::Regex(pattern).isValid(why))
      return invocation.emitError() << "--remarks=" << pattern << ": " << why;
    categories.passed = categories.missed = categories.analysis = pattern;
  }
  return remark::enableOptimizationRemarks(
      invocation.context, /*streamer=*/nullptr,
      std::make_unique<remark::RemarkEmittingPolicyAll>(), categories,
      /*printAsEmitRemarks=*/true);
}

/// Prints a diagnostic about no line of a file, under its nodes' names. Fails
/// on any other.
static LogicalResult printWithoutSource(StringRef toolName,
                                        const Diagnostic &diagnostic) {
  if (diagnostic.getLocation()->findInstanceOf<FileLineColRange>())
    return failure();
  // In the order of `DiagnosticSeverity`.
  using llvm::WithColor;
  using Begin = raw_ostream &(*)(raw_ostream &, StringRef, bool);
  constexpr Begin begin[] = {WithColor::note, WithColor::warning,
                             WithColor::error, WithColor::remark};
  auto print = [&](const Diagnostic &part) {
    raw_ostream &os = begin[llvm::to_underlying(part.getSeverity())](
        llvm::errs(), toolName, /*DisableColors=*/false);
    if (SetVector<StringRef> names = getNames(part.getLocation());
        !names.empty())
      os << "in '" << llvm::join(names, "', '") << "': ";
    os << part << '\n';
  };
  print(diagnostic);
  llvm::for_each(diagnostic.getNotes(), print);
  return success();
}

static LogicalResult invoke(StringRef toolName, const DialectRegistry &registry,
                            const CompileFlags &flags,
                            const CommonFlags &common,
                            function_ref<LogicalResult(Invocation &)> body) {
  MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler located(sources, &context);
  ScopedDiagnosticHandler unlocated(&context, [&](Diagnostic &diagnostic) {
    return printWithoutSource(toolName, diagnostic);
  });

  DefaultTimingManager timers;
  applyDefaultTimingManagerCLOptions(timers);
  TimingScope timing = timers.getRootScope();
  Invocation invocation{context,
                        {},
                        timing,
                        findGivenFlag(flags.category),
                        common.threads.getNumOccurrences() > 0};
  if (failed(
          invocation.report(flags.getOptions().moveInto(invocation.options))))
    return failure();
  if (common.threads < 1 || common.threads > kMaxThreads)
    return invocation.emitError()
           << "--threads must be from 1 to " << kMaxThreads;
  invocation.options.threads = common.threads;
  invocation.options.lowering.profile = common.profile;
  if (failed(enableRemarks(invocation, common.remarks)))
    return failure();
  return body(invocation);
}

/// Has a thread of its own wait for interrupts, since a handler could not
/// safely remove directories. Every later thread inherits the blocking of them.
static void cleanUpOnInterrupt() {
  sigset_t signals;
  sigemptyset(&signals);
  for (int signal : {SIGINT, SIGTERM, SIGHUP})
    if (std::signal(signal, SIG_IGN) != SIG_IGN) {
      std::signal(signal, SIG_DFL);
      sigaddset(&signals, signal);
    }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int signal;
    sigwait(&signals, &signal);
    TemporaryDirectory::removeAll();
    llvm::sys::RunInterruptHandlers();
    std::signal(signal, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(signal);
  }).detach();
}

int mx::runTool(int argc, char **argv, StringRef overview,
                function_ref<LogicalResult(Invocation &)> body) {
  cleanUpOnInterrupt();
  if (llvm::errs().is_displayed())
    Progress::enable();
  llvm::InitLLVM llvm(argc, argv, /*InstallPipeSignalExitHandler=*/false);
  llvm::setBugReportMsg("This is a bug in mx. Please report it, with the "
                        "model and the trace below.\n");
  // As failed writes, these get a message.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Where a parent ignores this, the linker's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  llvm::sys::AddSignalHandler([](void *) { std::_Exit(1); }, nullptr);

  DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  if (failed(loadPluginsFromCommandLine(argc, argv, registry)))
    return 1;
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  // LLVM's link-time optimiser, which mx does not use, has a flag of this name.
  if (cl::Option *taken = cl::getRegisteredOptions().lookup("threads"))
    taken->removeArgument();
  CompileFlags flags;
  CommonFlags common;
  hideForeignFlags();
  cl::SetVersionPrinter([](raw_ostream &os) { os << "mx " MX_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, overview);

  LogicalResult result = failure();
  llvm::thread(std::optional(kStackBytes), [&] {
    result = invoke(llvm::sys::path::filename(argv[0]), registry, flags, common,
                    body);
  }).join();
  return failed(result);
}
