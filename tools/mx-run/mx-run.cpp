//===- mx-run.cpp - Runs, times and describes a model ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Calibration/Calibration.h"
#include "mx/Calibration/Trial.h"
#include "mx/Driver/Compiler.h"
#include "mx/Driver/Tool.h"
#include "mx/Runner/Report.h"
#include "mx/Runner/Streaming.h"
#include "mx/Support/Files.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::mx;
namespace cl = llvm::cl;

static cl::cat category(getToolCategory());
static cl::opt<std::string> modelPath(cl::Positional, cl::Required,
                                      cl::desc("<model.onnx, .mlir or .so>"));
static cl::opt<std::string>
    dataFolder("data", cl::value_desc("DIR"), category,
               cl::desc("Read the inputs from DIR/input_K.pb, or for --compare "
                        "a stream from DIR/test_data_set_J"));
static cl::list<std::string>
    inputFlags("input", cl::value_desc("NAME=FILE"), category,
               cl::desc("Read one input from a .npy or .pb file"));
static cl::opt<std::string>
    outputFolder("output-dir", cl::value_desc("DIR"), category,
                 cl::desc("Write the outputs to DIR/output_K.npy"));
static cl::opt<bool>
    describe("describe", category,
             cl::desc("List the inputs, outputs and weights, and do not run"));
static cl::opt<bool> benchmark("benchmark", category, cl::desc("Time a call"));
static cl::opt<bool> compare(
    "compare", category,
    cl::desc("Show the error, speed and size of --precision beside f32's"));
static cl::opt<double>
    seconds("seconds", cl::value_desc("S"), cl::init(1), category,
            cl::desc("How long each measurement runs; 1 by default"));
static cl::opt<std::string> tracePath(
    "trace", cl::value_desc("FILE"), category,
    cl::desc("Stream frames, and write a timeline that Perfetto opens"));
static cl::opt<uint64_t> seed("seed", cl::value_desc("N"), category,
                              cl::desc("Seed the model's random numbers"));
static cl::opt<bool> json("json", category,
                          cl::desc("Print one JSON object instead of text"));

namespace {
/// The steps of one run of the tool.
class Runner {
public:
  explicit Runner(Invocation &invocation) : invocation(invocation) {}

  LogicalResult run() {
    if (failed(check(checkFlags())) || failed(check(readModel())) ||
        failed(describe ? describeModel() : runModel()))
      return failure();
    if (json)
      report.text =
          llvm::formatv("{0:2}\n", llvm::json::Value(std::move(report.json)));
    return check(writeFiles({{"-", report.text}}));
  }

private:
  LogicalResult check(llvm::Error error) const {
    return invocation.report(std::move(error));
  }
  bool isProfiled() const { return invocation.options.lowering.profile; }
  bool isTimed() const {
    return benchmark || compare || isProfiled() || !tracePath.empty();
  }
  int32_t getThreads() const {
    return invocation.hasThreads ? invocation.options.threads : 0;
  }
  bool hasInputs() const { return !dataFolder.empty() || !inputFlags.empty(); }

  SmallVector<std::string> listInputs() const {
    return llvm::to_vector(
        llvm::concat<const std::string>(contents.inputs, contents.overridable));
  }

  llvm::Error checkFlags() const;
  llvm::Error readModel();
  LogicalResult describeModel();
  CompileOptions specializeOptions() const;
  llvm::Error readSamples();
  LogicalResult runModel();
  llvm::Expected<Session> callOnce(const mx_model &callee);
  LogicalResult compareWithExact(Session &session,
                                 const CompileOptions &options, size_t bytes);
  llvm::Error callFirst(std::optional<Session> &session);
  llvm::Error measure(Session &session);

  Invocation &invocation;
  std::unique_ptr<llvm::MemoryBuffer> source;
  /// Empty unless the source is ONNX.
  OnnxContents contents;
  const mx_model *model = nullptr;
  /// Only `--compare` goes beyond the first call.
  Samples samples;
  Report report;
};
} // namespace

llvm::Error Runner::checkFlags() const {
  if (!(seconds >= 0 && seconds <= 3600))
    return llvm::createStringError("--seconds must be from 0 to 3600");
  if (describe && (isTimed() || !outputFolder.empty()))
    return llvm::createStringError(
        "--describe does not run the model, so it cannot go with --benchmark, "
        "--compare, --profile, --trace or --output-dir");
  const CompileOptions &options = invocation.options;
  if (compare && options.lowering.precision == Precision::F32 &&
      options.nodePrecisions.empty() && !options.choosesPrecisions)
    return llvm::createStringError(
        "--compare needs a --precision other than f32, and a model that is not "
        "compiled yet");
  return llvm::Error::success();
}

/// Reads the source, and loads it if it is a library.
llvm::Error Runner::readModel() {
  if (llvm::Error error = readFile(modelPath).moveInto(source))
    return error;
  StringRef bytes = source->getBuffer();
  if (llvm::identify_magic(bytes) == llvm::file_magic::archive)
    return llvm::createStringError("'" + modelPath +
                                   "' is an archive: compile to a .so instead");
  if (!bytes.starts_with("\177ELF"))
    return isMlirModel(*source) ? llvm::Error::success()
                                : listOnnxContents(*source).moveInto(contents);
  if (!invocation.compileFlag.empty())
    return llvm::createStringError("--" + invocation.compileFlag +
                                   " cannot change a compiled model: give it "
                                   "to mx-compile");
  return loadLibrary(modelPath).moveInto(model);
}

LogicalResult Runner::describeModel() {
  if (model) {
    reportInterface(report, getPorts(*model), /*weights=*/{});
    reportPartition(report, *model);
    return success();
  }
  OwningOpRef<ModuleOp> module =
      loadModel(*source, &invocation.context, invocation.options);
  if (!module || failed(lowerModel(*module, Stage::Differentiated,
                                   invocation.options, invocation.timing)))
    return failure();
  FailureOr<ModelInterface> interface = readInterface(*module);
  if (succeeded(interface))
    reportInterface(report, *interface, contents.weights);
  return interface;
}

/// Fixes the shapes of an ONNX model's inputs to those of the feeds. That of a
/// state stays open, because it may change from call to call, as do a stream's.
CompileOptions Runner::specializeOptions() const {
  CompileOptions options = invocation.options;
  for (const Feed &feed : llvm::reverse(samples.calls.front())) {
    std::string name = getInputName(feed, listInputs()).str();
    if (llvm::is_contained(contents.overridable, name))
      options.import.overridable.push_back(name);
    bool isState = llvm::any_of(options.states, [&](StringRef pair) {
      return pair.ends_with("=" + name);
    });
    if (llvm::is_contained(contents.inputs, name) && !isState &&
        samples.calls.size() == 1 && !options.import.constants.contains(name))
      options.import.shapes.try_emplace(name, feed.value.getShape());
  }
  return options;
}

llvm::Error Runner::readSamples() {
  samples.order = listInputs();
  StringRef folder = hasInputs() ? dataFolder : invocation.options.calibration;
  std::vector<std::string> stream;
  if (!folder.empty())
    if (llvm::Error error = Samples::list(folder).moveInto(stream))
      return error;
  if (stream.empty() || !compare)
    stream.assign(1, stream.empty() || hasInputs() ? folder.str() : stream[0]);
  for (const std::string &path : stream)
    if (llvm::Error error = readFeeds(path, inputFlags, &invocation.context)
                                .moveInto(samples.calls.emplace_back()))
      return error;
  return llvm::Error::success();
}

LogicalResult Runner::runModel() {
  if (failed(check(readSamples())))
    return failure();
  if (invocation.options.choosesPrecisions) {
    FailureOr<PrecisionChoice> choice = choosePrecisions(invocation, *source);
    if (failed(choice))
      return failure();
    report.text += choice->report + '\n';
    report.json["precisions"] = llvm::json::Array(
        llvm::map_range(invocation.options.nodePrecisions, toJsonText));
  }
  CompileOptions options = specializeOptions();
  size_t bytes = 0;
  if (!model) {
    FailureOr<Trial> trial = Trial::compile(invocation, *source, options);
    if (failed(trial))
      return failure();
    model = trial->model;
    bytes = trial->code->getBufferSize();
  }
  std::optional<Session> session;
  if (failed(check(callFirst(session))) ||
      (compare && failed(compareWithExact(*session, options, bytes))))
    return failure();
  return check(measure(*session));
}

static llvm::Error writeOutputs(ArrayRef<mx_tensor> outputs) {
  if (std::error_code code = llvm::sys::fs::create_directories(
          outputFolder, /*IgnoreExisting=*/true, llvm::sys::fs::all_all))
    return llvm::createFileError(outputFolder, code);
  SmallVector<std::string> encoded = llvm::map_to_vector(outputs, formatNpy);
  SmallVector<OutputFile> files;
  for (auto [index, bytes] : llvm::enumerate(encoded))
    files.push_back(
        {llvm::formatv("{0}/output_{1}.npy", outputFolder.getValue(), index),
         bytes});
  return writeFiles(files);
}

llvm::Expected<Session> Runner::callOnce(const mx_model &callee) {
  llvm::Expected<Session> session = Session::create(callee, getThreads());
  if (!session)
    return session;
  if (llvm::Error error = session->bind(samples.calls.front(), samples.order))
    return error;
  if (seed.getNumOccurrences())
    if (llvm::Error error = session->setSeed(seed))
      return error;
  if (llvm::Error error = session->run())
    return error;
  return session;
}

llvm::Error Runner::callFirst(std::optional<Session> &session) {
  if (isTimed() && !hasInputs() && outputFolder.empty() &&
      samples.calls.front().empty())
    if (llvm::Error error = inventFeeds(*model).moveInto(samples.calls.front()))
      return error;
  if (llvm::Error error = callOnce(*model).moveInto(session))
    return error;
  reportOutputs(report, *session);
  return outputFolder.empty() ? llvm::Error::success()
                              : writeOutputs(session->getOutputs());
}

LogicalResult Runner::compareWithExact(Session &session,
                                       const CompileOptions &options,
                                       size_t bytes) {
  CompileOptions plain = options;
  plain.lowering.precision = Precision::F32;
  plain.nodePrecisions.clear();
  FailureOr<Trial> trial = Trial::compile(invocation, *source, plain);
  std::optional<Session> exact;
  Recording recording;
  SmallVector<Deviation> deviations;
  if (failed(trial) || failed(check(callOnce(*trial->model).moveInto(exact))) ||
      failed(check(recording.record(*exact, samples))) ||
      failed(check(recording.compare(session, samples).moveInto(deviations))))
    return failure();
  // The last call may have been a short chunk.
  for (Session *each : {&session, &*exact})
    llvm::cantFail(each->bind(samples.calls.front(), samples.order));
  if (failed(check(reportComparison(report, {session, bytes},
                                    {*exact, trial->code->getBufferSize()},
                                    seconds, deviations))))
    return failure();
  return reportNodeErrors(report, invocation, *source, options, samples);
}

llvm::Error Runner::measure(Session &session) {
  if (benchmark)
    if (llvm::Error error = reportBenchmark(report, session, seconds))
      return error;
  reportPartition(report, *model);
  if ((benchmark && model->partition) || !tracePath.empty())
    if (llvm::Error error =
            reportStreaming(report, session, getThreads(), seconds, tracePath))
      return error;
  return isProfiled() ? reportProfile(report, session, seconds)
                      : llvm::Error::success();
}

int main(int argc, char **argv) {
  return runTool(
      argc, argv, "Runs a model, compiling it first if need be\n",
      [](Invocation &invocation) { return Runner(invocation).run(); });
}
