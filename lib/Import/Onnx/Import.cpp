//===- Import.cpp - From a file to a module -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Import/Onnx/Import.h"

#include "Entry.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;

static constexpr StringRef kOpenInputsMark = "open inputs";

Error OnnxImportOptions::addShape(StringRef flag) {
  auto [name, text] = flag.rsplit('=');
  SmallVector<int64_t> shape;
  bool isValid = flag.contains('=') && !name.empty();
  if (!text.empty())
    for (StringRef size : llvm::split(text, 'x'))
      if (int64_t &number = shape.emplace_back(ShapedType::kDynamic);
          size != "?")
        isValid &= !size.getAsInteger(10, number) && number >= 0;
  if (!isValid)
    return createStringError(
        "--shape takes NAME=SIZES, such as x=?x576, not '" + flag + "'");
  if (!shapes.try_emplace(name.str(), shape).second)
    return createStringError("--shape names '" + name + "' twice");
  return Error::success();
}

Error OnnxImportOptions::addConstant(StringRef flag) {
  auto [name, text] = flag.rsplit('=');
  if (!flag.contains('=') || name.empty())
    return createStringError(
        "--const takes NAME=VALUE, such as sr=16000, not '" + flag + "'");
  if (!constants.try_emplace(name.str(), text).second)
    return createStringError("--const names '" + name + "' twice");
  return Error::success();
}

/// Removes the shape arithmetic that the import has seen through, and makes
/// equal sizes one value.
static void simplify(ModuleOp module) {
  module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (!isa<func::FuncOp, ModuleOp>(op) && isOpTriviallyDead(op))
      op->erase();
  });
  (void)applyPatternsGreedily(
      module, FrozenRewritePatternSet(),
      GreedyRewriteConfig().setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Disabled));
  IRRewriter rewriter(module.getContext());
  DominanceInfo dominance(module);
  eliminateCommonSubExpressions(rewriter, dominance, module);
}

static Expected<OwningOpRef<ModuleOp>>
buildModule(const Model &model, const OnnxImportOptions &options,
            Location loc) {
  SetVector<const Initializer *> named;
  for (const std::string &name : options.overridable) {
    auto found = llvm::find_if(model.graph.initializers, [&](auto &candidate) {
      return candidate.name.getValue() == name;
    });
    if (found == model.graph.initializers.end())
      return createStringError("--overridable names '" + name +
                               "', which is no initializer of the model");
    named.insert(&*found);
  }
  SetVector<const Initializer *> all = named;
  if (options.offersInitializers && options.exposedWeights.empty())
    all.insert_range(getOfferedInitializers(model));

  auto build = [&]() -> Expected<OwningOpRef<ModuleOp>> {
    OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
    if (Error error = buildEntry(model, options, all.getArrayRef(), *module))
      return error;
    return module;
  };
  // A rank may depend on an integer, which then has to keep its value.
  Expected<OwningOpRef<ModuleOp>> module = build();
  if (module || !all.remove_if([&](const Initializer *initializer) {
        return !named.contains(initializer) &&
               !initializer->tensor.declared.isFloat();
      }))
    return module;
  llvm::consumeError(module.takeError());
  return build();
}

bool mx::isAboutOpenInputs(Diagnostic &diagnostic) {
  return llvm::any_of(diagnostic.getMetadata(), [](DiagnosticArgument &mark) {
    return mark.getKind() ==
               DiagnosticArgument::DiagnosticArgumentKind::String &&
           mark.getAsString() == kOpenInputsMark;
  });
}

OwningOpRef<ModuleOp> mx::importOnnx(llvm::MemoryBufferRef file,
                                     MLIRContext *context,
                                     const OnnxImportOptions &options) {
  context
      ->loadDialect<arith::ArithDialect, cf::ControlFlowDialect,
                    func::FuncDialect, linalg::LinalgDialect, math::MathDialect,
                    scf::SCFDialect, tensor::TensorDialect>();
  Location loc = FileLineColLoc::get(context, file.getBufferIdentifier(), 0, 0);
  OwningOpRef<ModuleOp> module;
  Expected<Model> model = readModel(file, context);
  Error error = model ? buildModule(*model, options, loc).moveInto(module)
                      : model.takeError();
  if (error) {
    InFlightDiagnostic diagnostic = emitError(UnknownLoc::get(context));
    if (error.isA<OpenInputError>())
      diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(
          kOpenInputsMark);
    diagnostic << file.getBufferIdentifier() << ": "
               << toString(std::move(error));
    return nullptr;
  }
  simplify(*module);
  if (failed(verify(*module)))
    return nullptr;
  return module;
}
