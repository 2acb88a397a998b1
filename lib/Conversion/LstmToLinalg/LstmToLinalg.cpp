//===- LstmToLinalg.cpp - The pass ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Conversion/LstmToLinalg/LstmToLinalg.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "mx/Dialect/Lstm/Lstm.h"
#include "llvm/Support/Format.h"

namespace mlir::mx {
#define GEN_PASS_DEF_CONVERTLSTMTOLINALG
#include "mx/Conversion/LstmToLinalg/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// Returns the attributes of `op` as a device sees them: its activations are a
/// list of strings such as "leaky_relu 0.1", and absent if they only spell out
/// the defaults.
static DictionaryAttr describeAttributes(lstm::RecurrentOp op) {
  NamedAttrList attributes = op->getAttrDictionary();
  attributes.erase("activations");
  SmallVector<Attribute> names;
  bool areDefaults = true;
  for (auto [index, kind] : llvm::enumerate(op.getLayer().defaultActivations)) {
    lstm::ActivationAttr activation = op.getActivation(index);
    areDefaults &= activation.getKind() == kind;
    std::string name = stringifyEnum(activation.getKind()).str();
    llvm::raw_string_ostream os(name);
    for (double parameter : activation.getParameters().asArrayRef())
      os << llvm::format(" %g", parameter);
    names.push_back(StringAttr::get(op.getContext(), name));
  }
  if (!areDefaults)
    attributes.set("activations", ArrayAttr::get(op.getContext(), names));
  return attributes.getDictionary(op.getContext());
}

/// Moves `op` into a function that says what it is, and calls that instead.
static void outline(lstm::RecurrentOp op, SymbolTable &symbols) {
  ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
  StringRef layer = op.getLayer().name;
  auto function = func::FuncOp::create(
      b, layer.lower(),
      b.getFunctionType(op->getOperandTypes(), op->getResultTypes()));
  function.setPrivate();
  function->setAttr("mx.operator", b.getStringAttr(layer));
  function->setAttr("mx.attributes", describeAttributes(op));
  symbols.insert(function);

  b.setInsertionPoint(op);
  op->replaceAllUsesWith(func::CallOp::create(b, function, op->getOperands()));
  b.setInsertionPointToStart(function.addEntryBlock());
  op->moveBefore(func::ReturnOp::create(b, op->getResults()));
  op->setOperands(function.getArguments());
}

namespace {
struct ConvertLstmToLinalg final
    : mx::impl::ConvertLstmToLinalgBase<ConvertLstmToLinalg> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    ConversionTarget target(*context);
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    RewritePatternSet patterns(context);
    for (const auto &lowering :
         context->getLoadedDialect<lstm::LstmDialect>()->getLowerings())
      lowering(target, patterns);

    // Once it is outlined, a layer no longer sees its constants.
    RewritePatternSet omissions(context);
    lstm::populateOmitDefaultsPatterns(omissions);
    walkAndApplyPatterns(getOperation(), std::move(omissions));

    SmallVector<lstm::RecurrentOp> layers;
    getOperation().walk([&](lstm::RecurrentOp op) { layers.push_back(op); });
    SymbolTableCollection symbols;
    for (lstm::RecurrentOp op : layers)
      outline(op, symbols.getSymbolTable(op->getParentOfType<ModuleOp>()));

    // Without rollback a pattern sees its operands' lowered producers, and so
    // can share their sizes.
    ConversionConfig config;
    config.allowPatternRollback = false;
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns), config)))
      signalPassFailure();
  }
};
} // namespace

void mx::addLinalgLowering(DialectRegistry &registry,
                           lstm::LstmDialect::Lowering lowering) {
  struct Extension final : DialectExtension<Extension, lstm::LstmDialect> {
    void apply(MLIRContext *, lstm::LstmDialect *dialect) const override {
      dialect->addLowering(lowering);
    }
    lstm::LstmDialect::Lowering lowering;
  };
  auto extension = std::make_unique<Extension>();
  extension->lowering = std::move(lowering);
  // A registry keeps one extension for each identifier.
  static TypeIDAllocator identifiers;
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  registry.addExtension(identifiers.allocate(), std::move(extension));
}
