//===- Autodiff.cpp - The pass, and the entry function --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Autodiff/Autodiff.h"
#include "BuiltinRules.h"
#include "Derivatives.h"
#include "Loops.h"
#include "Residuals.h"
#include "Simplify.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mx/Runtime/Model.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Locations.h"
#include "mx/Support/Signature.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::mx {
#define GEN_PASS_DEF_AUTODIFF
#include "mx/Autodiff/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

static bool isReal(Type type) {
  return isa<FloatType>(type) || (isa<RankedTensorType>(type) &&
                                  isa<FloatType>(getElementTypeOrSelf(type)));
}

/// Returns the name of an argument or a result, or else its position.
static std::string getName(DictionaryAttr attributes, unsigned number) {
  auto name = attributes ? attributes.getAs<StringAttr>(kNameAttr) : nullptr;
  return name ? name.str() : std::to_string(number);
}

static FailureOr<SmallVector<unsigned>>
chooseArguments(func::FuncOp function, ArrayRef<std::string> patterns) {
  SmallVector<std::string> names;
  for (unsigned number : llvm::seq(function.getNumArguments()))
    names.push_back(getName(function.getArgAttrDict(number), number));

  SetVector<unsigned> chosen;
  for (const std::string &pattern : patterns) {
    bool isExact = llvm::is_contained(names, pattern), isFound = false;
    for (auto [number, name, type] :
         llvm::enumerate(names, function.getArgumentTypes())) {
      if (!isReal(type) ||
          !(isExact ? name == pattern : matchesWildcards(pattern, name)))
        continue;
      chosen.insert(number);
      isFound = true;
    }
    if (!isFound)
      return emitError(function.getLoc())
             << "cannot differentiate with respect to '" << pattern << "': "
             << (isExact ? "it is not floating-point"
                         : "no floating-point input or weight has that name");
  }
  return SmallVector<unsigned>(chosen.getArrayRef());
}

/// Returns the attributes of the derivative of an argument or a result.
static DictionaryAttr describeDerivative(Builder &b, DictionaryAttr primal) {
  NamedAttrList attributes;
  if (auto name = primal.getAs<StringAttr>(kNameAttr))
    attributes.set(kNameAttr, b.getStringAttr("d_" + name.getValue()));
  if (Attribute shape = primal.get("mx.declared_shape"))
    attributes.set("mx.declared_shape", shape);
  return attributes.getDictionary(b.getContext());
}

static LogicalResult checkNames(func::FuncOp function, ArrayAttr ports,
                                StringRef kind) {
  if (!ports)
    return success();
  DenseSet<StringAttr> names;
  for (auto port : ports.getAsRange<DictionaryAttr>()) {
    auto name = port.getAs<StringAttr>(kNameAttr);
    if (name && !names.insert(name).second &&
        (name.strref().starts_with("d_") ||
         name.strref().starts_with("saved_")))
      return emitError(function.getLoc())
             << "the derivative needs an " << kind << " named '"
             << name.getValue() << "', but the model already has one";
  }
  return success();
}

/// Differentiates the entry function, and names what that adds to it.
static LogicalResult differentiateEntry(func::FuncOp function,
                                        const DerivativeRequest &request,
                                        bool checkpoint) {
  Builder b(function.getContext());
  SmallVector<DictionaryAttr> arguments, results;
  function.getAllArgAttrs(arguments);
  function.getAllResultAttrs(results);
  SmallVector<DictionaryAttr> &ofArguments =
      request.isTangent ? arguments : results;
  SmallVector<DictionaryAttr> &ofResults =
      request.isTangent ? results : arguments;
  for (unsigned number : request.arguments)
    ofArguments.push_back(describeDerivative(b, arguments[number]));
  for (unsigned number : request.results)
    ofResults.push_back(describeDerivative(b, results[number]));

  auto admit = [&](ImplicitLocOpBuilder &b, Value primal,
                   BlockArgument derivative) -> Value {
    if (!isa<TensorType>(primal.getType()))
      return derivative;
    unsigned number = derivative.getArgNumber();
    return requireSizes(b, derivative, getSizes(b, primal),
                        "input '" + getName(arguments[number], number) +
                            "' must have the shape of the value that it is the "
                            "derivative of");
  };
  Derivatives derivatives(function->getParentOfType<ModuleOp>(), checkpoint);
  if (failed(derivatives.differentiate(function, request, admit)))
    return failure();
  function.setAllArgAttrs(arguments);
  function.setAllResultAttrs(results);
  return success();
}

namespace {
struct Autodiff final : mx::impl::AutodiffBase<Autodiff> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(run(getOperation())))
      signalPassFailure();
  }

  FailureOr<DerivativeRequest> getRequest(func::FuncOp function) {
    std::string everything = "*";
    auto arguments =
        chooseArguments(function, wrt.empty() ? ArrayRef(everything) : *wrt);
    if (failed(arguments))
      return failure();
    DerivativeRequest request = {mode == DerivativeMode::Tangent, *arguments};
    for (auto [number, type] : llvm::enumerate(function.getResultTypes()))
      if (isReal(type))
        request.results.push_back(number);
    if (request.results.empty() && mode != DerivativeMode::Primal)
      return emitError(function.getLoc(),
                       "there is no floating-point output to differentiate");
    if (checkpoint && (request.isTangent || mode == DerivativeMode::Primal))
      return emitError(function.getLoc(), "only an adjoint takes checkpoints");
    // Each half would draw numbers of its own.
    if (mode == DerivativeMode::Forward || mode == DerivativeMode::Backward)
      for (unsigned number : llvm::seq(function.getNumArguments()))
        if (::getName(function.getArgAttrDict(number), number) ==
            MX_GENERATOR_NAME)
          return emitError(
              function.getLoc(),
              "the adjoint of a model that draws random numbers "
              "cannot be split into halves; feed the noise as an input");
    return request;
  }

  LogicalResult run(ModuleOp module) {
    FailureOr<func::FuncOp> entry = getEntryFunction(module);
    if (failed(entry))
      return failure();
    func::FuncOp function = *entry;
    if (!function.symbolKnownUseEmpty(module))
      return function.emitOpError("is called, so its signature cannot change");
    FailureOr<DerivativeRequest> request = getRequest(function);
    if (failed(request) || mode == DerivativeMode::Primal)
      return request;

    unsigned numInputs = function.getNumArguments();
    unsigned numOutputs = function.getNumResults();
    simplifyPrimal(module);
    if (failed(differentiateEntry(function, *request, checkpoint)))
      return failure();
    bool isHalf =
        mode == DerivativeMode::Forward || mode == DerivativeMode::Backward;
    simplifyDerivative(module, /*willBeCut=*/isHalf);

    if (isHalf) {
      (mode == DerivativeMode::Forward ? keepForwardHalf : keepBackwardHalf)(
          function, numInputs, numOutputs);
      simplifyDerivative(module);
    } else {
      joinOutputMaps(function.front(), numOutputs);
    }
    return success(
        succeeded(checkNames(function, function.getArgAttrsAttr(), "input")) &&
        succeeded(checkNames(function, function.getResAttrsAttr(), "output")));
  }
};
} // namespace

void mx::registerDerivativeRules(DialectRegistry &registry) {
  registerScalarRules(registry);
  registerTensorRules(registry);
  registerLinalgRules(registry);
  registerControlFlowRules(registry);
  registerCallRule(registry);
}
