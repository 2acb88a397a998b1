//===- LstmDialect.cpp - The dialect and its attributes -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Lstm/Lstm.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::mx::lstm;

/// Parses numbers in parentheses, if there are any.
static ParseResult parseParameters(AsmParser &parser,
                                   DenseF64ArrayAttr &parameters) {
  SmallVector<double> values;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::OptionalParen, [&] {
        return parser.parseFloat(values.emplace_back());
      }))
    return failure();
  parameters = DenseF64ArrayAttr::get(parser.getContext(), values);
  return success();
}

static void printParameters(AsmPrinter &printer, DenseF64ArrayAttr parameters) {
  if (parameters.empty())
    return;
  printer << '(';
  llvm::interleaveComma(parameters.asArrayRef(), printer,
                        [&](double x) { printer.printFloat(APFloat(x)); });
  printer << ')';
}

#include "mx/Dialect/Lstm/LstmDialect.cpp.inc"
#include "mx/Dialect/Lstm/LstmEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "mx/Dialect/Lstm/LstmAttrs.cpp.inc"

unsigned mx::lstm::getNumParameters(ActivationKind kind) {
  switch (kind) {
  case ActivationKind::Affine:
  case ActivationKind::HardSigmoid:
  case ActivationKind::ScaledTanh:
    return 2;
  case ActivationKind::Elu:
  case ActivationKind::LeakyRelu:
  case ActivationKind::ThresholdedRelu:
    return 1;
  case ActivationKind::Relu:
  case ActivationKind::Sigmoid:
  case ActivationKind::Softplus:
  case ActivationKind::Softsign:
  case ActivationKind::Tanh:
    return 0;
  }
  llvm_unreachable("unknown activation");
}

namespace {
struct LstmInliner final : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void LstmDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "mx/Dialect/Lstm/LstmAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "mx/Dialect/Lstm/LstmOps.cpp.inc"
      >();
  addInterfaces<LstmInliner>();
}
