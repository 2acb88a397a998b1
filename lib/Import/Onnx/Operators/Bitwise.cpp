//===- Bitwise.cpp - Operators on the bits of elements --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tensors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::mx::importer;

static LogicalResult importBitwise(Node &node, ScalarFn formula) {
  Type declared = node.getOnnxInputs().front().declared;
  if (declared.isFloat())
    return node.refuse() << "it takes integers, not " << getTypeName(declared);
  return node.setOutputs(elementwise(node, node.getInputs(), formula));
}

static LogicalResult importBitShift(Node &node) {
  if (!node.getString("direction"))
    return node.refuse() << "the attribute 'direction' is missing";
  bool isLeft = node.getChoice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return importBitwise(node, [&](Elements x) {
    int64_t width = x[0].getType().getIntOrFloatBitWidth();
    Expr fits = (x[1] >= 0) & (x[1] < width);
    Expr amount = select(fits, x[1], width - 1);
    // Too long a shift leaves nothing but the sign.
    if (isLeft || x[0].isUnsigned())
      return select(fits, isLeft ? x[0] << amount : x[0] >> amount, 0);
    return x[0] >> amount;
  });
}

static LogicalResult importBitCast(Node &node) {
  const OnnxValue &input = node.getOnnxInputs().front();
  Type declared = node.getDataType("to", std::nullopt);
  if (!declared)
    return failure();
  auto getBits = [&](Type type) -> Type {
    if (type.isFloat())
      return type;
    return node.getIntegerType(std::max(type.getIntOrFloatBitWidth(), 8U));
  };
  Type from = getBits(input.declared), to = getBits(declared);
  if (from.getIntOrFloatBitWidth() != to.getIntOrFloatBitWidth())
    return node.refuse() << getTypeName(input.declared) << " and "
                         << getTypeName(declared) << " differ in width";
  Value result = elementwise(node, input.tensor, [&](Elements x) {
    Value bits = convert(node, x[0], from).getValue();
    return convert(node, {node, node.createOrFold<arith::BitcastOp>(to, bits)},
                   getComputeType(declared));
  });
  return node.setOnnxOutputs({{result, declared}});
}

void mx::importer::addBitwiseOperators(OperatorTable &table) {
  auto add = [&](StringRef name, StringRef inputs, Expr (*formula)(Elements)) {
    table.add(name, inputs,
              [=](Node &node) { return importBitwise(node, formula); });
  };
  add("BitwiseAnd", "NN", [](Elements x) { return x[0] & x[1]; });
  add("BitwiseNot", "N", [](Elements x) { return x[0] ^ -1; });
  add("BitwiseOr", "NN", [](Elements x) { return x[0] | x[1]; });
  add("BitwiseXor", "NN", [](Elements x) { return x[0] ^ x[1]; });
  table.add("BitCast", "T", importBitCast);
  table.add("BitShift", "NN", importBitShift);
}
