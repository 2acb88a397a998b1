//===- Stream.cpp - From whole sequences to chunks ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ChunkBuilder.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "mx/Dialect/Lstm/Lstm.h"
#include "mx/Streaming/Passes.h"
#include "mx/Support/Canonicalize.h"
#include "mx/Support/Interface.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace mlir::mx {
#define GEN_PASS_DEF_STREAM
#include "mx/Streaming/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::streaming;

static constexpr int64_t kMaxChunk = 1 << 20;

llvm::Expected<StreamFlag> StreamFlag::parse(StringRef flag) {
  // The name may hold colons and equals signs.
  auto [place, chunk] = flag.rsplit('=');
  auto [name, axis] = place.rsplit(':');
  StreamFlag parsed{name.str(), 0, 0};
  if (axis.getAsInteger(10, parsed.axis) ||
      chunk.getAsInteger(10, parsed.chunk))
    return llvm::createStringError("--stream " + flag +
                                   ": expected NAME:AXIS=CHUNK, as in x:2=160");
  if (parsed.chunk < 1 || parsed.chunk > kMaxChunk)
    return llvm::createStringError("--stream " + flag +
                                   ": a chunk has from 1 to " +
                                   Twine(kMaxChunk) + " frames");
  return parsed;
}

void mx::registerStreamingRules(DialectRegistry &registry) {
  registerLoopRules(registry);
  registerMarginRules(registry);
  registerWindowRules(registry);
}

static FailureOr<SmallVector<TimedInput>>
findInputs(func::FuncOp function, ArrayRef<std::string> flags) {
  Location nowhere = UnknownLoc::get(function.getContext());
  SmallVector<std::string> names;
  for (unsigned index : llvm::seq(function.getNumArguments()))
    names.push_back(getArgumentName(function, index));
  SmallVector<TimedInput> inputs;
  for (StringRef text : flags) {
    llvm::Expected<StreamFlag> flag = StreamFlag::parse(text);
    if (!flag)
      return emitError(nowhere, llvm::toString(flag.takeError()));
    auto refuse = [&] {
      return emitError(nowhere) << "--stream " << text << ": ";
    };
    unsigned index = llvm::find(names, flag->name) - names.begin();
    if (index == names.size())
      return refuse() << "the model's inputs are " << llvm::join(names, ", ");
    BlockArgument argument = function.getArgument(index);
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    int64_t rank = type ? type.getRank() : 0;
    if (flag->axis < -rank || flag->axis >= rank)
      return refuse() << "the input has rank " << rank;
    unsigned axis = flag->axis + (flag->axis < 0 ? rank : 0);
    if (function.getArgAttr(index, kTimelineAttr) ||
        llvm::is_contained(
            llvm::map_range(
                inputs, [](const TimedInput &input) { return input.argument; }),
            argument))
      return refuse() << "the input is streamed already";
    if (function.getArgAttr(index, kStateAttr) ||
        function.getArgAttr(index, kDefaultAttr))
      return refuse() << "the input is a state, or has a default";
    if (!type.isDynamicDim(axis))
      return refuse() << "the size of that axis must be open";
    inputs.push_back({argument, axis, flag->chunk});
  }
  if (inputs.empty())
    return emitError(nowhere, "--stream needs an input, as NAME:AXIS=CHUNK");
  // The clock lists the inputs in the order of the ports.
  std::ranges::sort(inputs, {}, [](const TimedInput &input) {
    return input.argument.getArgNumber();
  });
  return inputs;
}

/// Lowers the ops that have no rule of their own.
static LogicalResult lowerOpsWithoutRules(ModuleOp module) {
  MLIRContext *context = module.getContext();
  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  RewritePatternSet patterns(context);
  for (const auto &lowering :
       context->getLoadedDialect<lstm::LstmDialect>()->getLowerings())
    lowering(target, patterns);
  for (RegisteredOperationName name : context->getRegisteredOperations())
    if (name.hasInterface<StreamableOp>())
      target.addLegalOp(name);
  ConversionConfig config;
  config.allowPatternRollback = false;
  return applyPartialConversion(module, target, std::move(patterns), config);
}

/// Replaces each branch on sizes with the side that long sequences take.
static void decideBranches(func::FuncOp function, ArrayRef<TimedInput> inputs) {
  IRRewriter rewriter(function);
  std::optional<Lengths> lengths(inputs);
  for (Operation *op = &function.front().front(); op; op = op->getNextNode()) {
    auto branch = dyn_cast<scf::IfOp>(op);
    Attribute taken =
        branch ? lengths->getConstant(branch.getCondition()) : nullptr;
    if (!taken)
      continue;
    ImplicitLocOpBuilder b(branch.getLoc(), branch);
    Value holds = arith::CmpIOp::create(
        b, arith::CmpIPredicate::eq, branch.getCondition(),
        arith::ConstantOp::create(b, cast<TypedAttr>(taken)));
    op = cf::AssertOp::create(
        b, holds,
        "a sequence of this length takes another branch than its chunks took");
    Region &side = branch->getRegion(!cast<BoolAttr>(taken).getValue());
    if (!side.empty()) {
      Operation *yield = side.front().getTerminator();
      rewriter.inlineBlockBefore(&side.front(), branch);
      branch.replaceAllUsesWith(yield->getOperands());
      yield->erase();
    }
    branch.erase();
    lengths.emplace(inputs);
  }
}

/// Refuses chunks that some stride does not divide, and names the least that
/// they all do.
static LogicalResult checkChunks(func::FuncOp function,
                                 SmallVector<TimedInput> inputs) {
  if (Lengths(inputs).findMissingFactor(function) == 1)
    return success();
  int64_t common = 0;
  for (const TimedInput &input : inputs)
    common = std::gcd(common, input.chunk);
  for (TimedInput &input : inputs)
    input.chunk /= common;
  InFlightDiagnostic error =
      emitError(UnknownLoc::get(function.getContext()),
                "--stream: the chunk does not suit the model's strides; ");
  for (int64_t factor;
       (factor = Lengths(inputs).findMissingFactor(function)) > 1;)
    for (TimedInput &input : inputs) {
      if (factor > kMaxChunk / input.chunk)
        return error << "none of up to " << kMaxChunk << " frames does";
      input.chunk *= factor;
    }
  error << "the least that does is";
  for (const TimedInput &input : inputs)
    error << " " << getArgumentName(function, input.argument.getArgNumber())
          << ":" << input.axis << "=" << input.chunk;
  return error << ", and so does any multiple of it";
}

namespace {
struct Stream final : mx::impl::StreamBase<Stream> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(run(getOperation())))
      signalPassFailure();
  }

  LogicalResult run(ModuleOp module) {
    FailureOr<func::FuncOp> whole = getEntryFunction(module);
    if (failed(whole))
      return failure();
    FailureOr<SmallVector<TimedInput>> timed = findInputs(*whole, inputs);
    if (failed(timed) || failed(lowerOpsWithoutRules(module)))
      return failure();

    OpPassManager before(ModuleOp::getOperationName());
    before.addPass(createInlinerPass({}, [](OpPassManager &) {}));
    before.addPass(createConvertElementwiseToLinalgPass());
    before.addPass(createLinalgGeneralizeNamedOpsPass());
    before.addPass(createLoopInvariantCodeMotionPass());
    before.addPass(createCSEPass());
    if (failed(runPipeline(before, module)))
      return failure();
    decideBranches(*whole, *timed);
    if (failed(checkChunks(*whole, *timed)))
      return failure();

    Lengths lengths(*timed);
    OwningOpRef<func::FuncOp> chunked = ChunkBuilder(*whole, lengths).build();
    if (!chunked)
      return failure();
    OpBuilder(*whole).insert(chunked.release());
    whole->erase();

    OpPassManager after(ModuleOp::getOperationName());
    after.addPass(createSoundCanonicalizer());
    after.addPass(createCSEPass());
    return runPipeline(after, module);
  }
};
} // namespace
