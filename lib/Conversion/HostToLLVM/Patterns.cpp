//===- Patterns.cpp - Patterns from host code to LLVM ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mx/Dialect/Host/Host.h"
#include "mx/Support/Constants.h"

using namespace mlir;
using namespace mlir::mx;

Value Globals::buildCall(OpBuilder &b, Location loc, StringRef name,
                         Type resultType, ValueRange arguments) {
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!callee) {
    OpBuilder detached(b.getContext());
    callee = LLVM::LLVMFuncOp::create(
        detached, loc, name,
        LLVM::LLVMFunctionType::get(
            resultType ? resultType : b.getType<LLVM::LLVMVoidType>(),
            llvm::to_vector(arguments.getTypes())));
    symbols.insert(callee, symbols.getOp()->getRegion(0).front().begin());
  }
  return LLVM::CallOp::create(b, loc, callee, arguments).getResult();
}

/// Returns `value` as bytes, which LLVM takes and emits in one piece, and their
/// number.
static std::pair<Attribute, int64_t> getBytes(OpBuilder &b, Attribute value) {
  if (auto text = dyn_cast<StringAttr>(value))
    return {b.getStringAttr(text.str() + '\0'), text.size() + 1};
  ConstantData constant = *readConstant(value);
  int64_t size = constant.bytes.size();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value);
      resource && size > 0)
    return {DenseResourceElementsAttr::get(
                RankedTensorType::get(size, b.getI8Type()),
                resource.getRawHandle()),
            size};
  std::string bytes;
  for (int64_t n = constant.isSplat ? constant.type.getNumElements() : 1; n--;)
    bytes.append(constant.bytes.data(), size);
  return {b.getStringAttr(bytes), bytes.size()};
}

Value Globals::buildAddress(OpBuilder &b, Location loc, Attribute value) {
  LLVM::GlobalOp &global = data[value];
  if (!global) {
    auto [bytes, size] = getBytes(b, value);
    bool isText = isa<StringAttr>(value);
    OpBuilder detached(b.getContext());
    global = LLVM::GlobalOp::create(
        detached, loc, LLVM::LLVMArrayType::get(b.getI8Type(), size),
        /*isConstant=*/true, LLVM::Linkage::Private,
        (isText ? "message" : "constant") + std::to_string(data.size()), bytes,
        isText ? 1 : host::kAlignment);
    symbols.insert(global);
  }
  return LLVM::AddressOfOp::create(b, loc, global);
}

Value mx::getFrame(Operation *op) {
  return op->getParentOfType<FunctionOpInterface>().getArgument(0);
}

namespace {

/// Builds the LLVM ops that replace one op.
struct LLVMBuilder : ImplicitLocOpBuilder {
  Operation *op;
  const LLVMTypeConverter &converter;
  Globals &globals;

  Type getPointerType() { return getType<LLVM::LLVMPointerType>(); }

  Value constant(int64_t value) {
    return LLVM::ConstantOp::create(*this, getI64Type(), value);
  }

  Value callRuntime(StringRef name, Type resultType,
                    SmallVector<Value> arguments) {
    arguments.insert(arguments.begin(), getFrame(op));
    return globals.buildCall(*this, getLoc(), name, resultType, arguments);
  }

  /// Calls a function of the runtime that returns null when it fails.
  Value callForMemory(StringRef name, SmallVector<Value> arguments) {
    Value address = callRuntime(name, getPointerType(), std::move(arguments));
    Value isValid =
        LLVM::ICmpOp::create(*this, LLVM::ICmpPredicate::ne, address,
                             LLVM::ZeroOp::create(*this, getPointerType()));
    cf::AssertOp::create(*this, isValid, "")
        ->setAttr(kRecordedAttr, getUnitAttr());
    return address;
  }
};

/// Replaces an op by what a function builds: its result, or null if it has
/// none.
template <typename Op>
struct Lowering final : ConvertOpToLLVMPattern<Op> {
  using Function = std::function<Value(LLVMBuilder &, typename Op::Adaptor)>;

  Lowering(const LLVMTypeConverter &converter, Globals &globals, Function build)
      : ConvertOpToLLVMPattern<Op>(converter, /*benefit=*/2), globals(globals),
        build(std::move(build)) {}

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    LLVMBuilder b{
        {op.getLoc(), rewriter}, op, *this->getTypeConverter(), globals};
    if (Value result = build(b, adaptor))
      rewriter.replaceOp(op, result);
    else
      rewriter.eraseOp(op);
    return success();
  }

  Globals &globals;
  Function build;
};

} // namespace

static Value lowerInput(LLVMBuilder &b, host::InputOp::Adaptor op) {
  return b.callRuntime("mxrt_input_data", b.getPointerType(),
                       {b.constant(op.getIndex())});
}

static Value lowerInputDim(LLVMBuilder &b, host::InputDimOp::Adaptor op) {
  return b.callRuntime("mxrt_input_dim", b.getI64Type(),
                       {b.constant(op.getIndex()), b.constant(op.getDim())});
}

static Value lowerConstant(LLVMBuilder &b, host::ConstantOp::Adaptor op) {
  return b.globals.buildAddress(b, b.getLoc(), op.getValue());
}

static Value lowerOutput(LLVMBuilder &b, host::OutputOp::Adaptor op) {
  Value shape;
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(getFrame(b.op).getParentBlock());
    shape = LLVM::AllocaOp::create(b, b.getPointerType(), b.getI64Type(),
                                   b.constant(op.getSizes().size()));
  }
  for (auto [dim, size] : llvm::enumerate(op.getSizes()))
    LLVM::StoreOp::create(b, size,
                          LLVM::GEPOp::create(b, b.getPointerType(),
                                              b.getI64Type(), shape,
                                              b.constant(dim)));
  return b.callForMemory("mxrt_output", {b.constant(op.getIndex()), shape});
}

static Value lowerSize(LLVMBuilder &b, host::SizeOp::Adaptor op) {
  Type checked = LLVM::LLVMStructType::getLiteral(
      b.getContext(), {b.getI64Type(), b.getI1Type()});
  Value bytes = b.constant(op.getFactor());
  Value isBad = LLVM::ConstantOp::create(b, b.getBoolAttr(false));
  for (Value size : op.getSizes()) {
    Value product = LLVM::SMulWithOverflowOp::create(b, checked, bytes, size);
    Value isNegative =
        LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::slt, size, b.constant(0));
    bytes = LLVM::ExtractValueOp::create(b, product, 0);
    isBad = LLVM::OrOp::create(b, isBad, isNegative);
    isBad = LLVM::OrOp::create(b, isBad,
                               LLVM::ExtractValueOp::create(b, product, 1));
  }
  return LLVM::SelectOp::create(b, isBad, b.constant(-1), bytes);
}

static Value lowerReserve(LLVMBuilder &b, host::ReserveOp::Adaptor op) {
  return b.callForMemory("mxrt_reserve", {op.getSlot(), op.getBytes()});
}

static Value lowerOffset(LLVMBuilder &b, host::OffsetOp::Adaptor op) {
  return LLVM::GEPOp::create(b, b.getPointerType(), b.getI8Type(), op.getBase(),
                             op.getBytes());
}

static Value lowerSame(LLVMBuilder &b, host::SameOp::Adaptor op) {
  return LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::eq, op.getLhs(),
                              op.getRhs());
}

static Value lowerView(LLVMBuilder &b, host::ViewOp::Adaptor op) {
  MemRefType type = cast<host::ViewOp>(b.op).getType();
  Location loc = b.getLoc();
  auto view = MemRefDescriptor::poison(b, loc, b.converter.convertType(type));
  view.setAllocatedPtr(b, loc, op.getAddress());
  view.setAlignedPtr(b, loc, op.getAddress());
  view.setConstantOffset(b, loc, 0);
  Value stride = b.constant(1);
  for (int64_t dim = type.getRank(); dim--;) {
    Value size = type.isDynamicDim(dim)
                     ? op.getDynamicSizes()[type.getDynamicDimIndex(dim)]
                     : b.constant(type.getDimSize(dim));
    view.setSize(b, loc, dim, size);
    view.setStride(b, loc, dim, stride);
    if (dim > 0)
      stride = LLVM::MulOp::create(b, stride, size);
  }
  return view;
}

static Value lowerCopy(LLVMBuilder &b, host::CopyOp::Adaptor op) {
  LLVM::MemcpyOp::create(b, op.getTarget(), op.getSource(), op.getBytes(),
                         /*isVolatile=*/false);
  return {};
}

static Value lowerStartTimer(LLVMBuilder &b, host::StartTimerOp::Adaptor) {
  return b.callRuntime("mxrt_profile_begin", Type(), {});
}

static Value lowerStopTimer(LLVMBuilder &b, host::StopTimerOp::Adaptor op) {
  return b.callRuntime(
      "mxrt_profile_end", Type(),
      {b.constant(op.getRow()),
       b.globals.buildAddress(b, b.getLoc(), op.getLabelAttr()),
       op.getFlops()});
}

/// Calls the function of the C library that has the op's name.
template <typename Op>
static Value lowerToLibm(LLVMBuilder &b, typename Op::Adaptor op) {
  Value operand = op.getOperand();
  Type type = operand.getType();
  std::string name = b.op->getName().stripDialect().str();
  if (type.isF64())
    return b.globals.buildCall(b, b.getLoc(), name, type, operand);
  if (type.isF32())
    return b.globals.buildCall(b, b.getLoc(), name + "f", type, operand);
  Value wide = LLVM::FPExtOp::create(b, b.getF32Type(), operand);
  return LLVM::FPTruncOp::create(
      b, type,
      b.globals.buildCall(b, b.getLoc(), name + "f", wide.getType(), wide));
}

template <typename... Ops>
static void addLibmLowerings(LLVMTypeConverter &converter,
                             RewritePatternSet &patterns, Globals &globals) {
  (patterns.add<Lowering<Ops>>(converter, globals, lowerToLibm<Ops>), ...);
}

void mx::populateHostToLLVMPatterns(LLVMTypeConverter &converter,
                                    RewritePatternSet &patterns,
                                    Globals &globals) {
  converter.addConversion([](host::AddressType type) {
    return LLVM::LLVMPointerType::get(type.getContext());
  });
  patterns.add<Lowering<host::ConstantOp>>(converter, globals, lowerConstant)
      .add<Lowering<host::CopyOp>>(converter, globals, lowerCopy)
      .add<Lowering<host::InputDimOp>>(converter, globals, lowerInputDim)
      .add<Lowering<host::InputOp>>(converter, globals, lowerInput)
      .add<Lowering<host::OffsetOp>>(converter, globals, lowerOffset)
      .add<Lowering<host::OutputOp>>(converter, globals, lowerOutput)
      .add<Lowering<host::ReserveOp>>(converter, globals, lowerReserve)
      .add<Lowering<host::SameOp>>(converter, globals, lowerSame)
      .add<Lowering<host::SizeOp>>(converter, globals, lowerSize)
      .add<Lowering<host::StartTimerOp>>(converter, globals, lowerStartTimer)
      .add<Lowering<host::StopTimerOp>>(converter, globals, lowerStopTimer)
      .add<Lowering<host::ViewOp>>(converter, globals, lowerView);
  addLibmLowerings<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                   math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>(
      converter, patterns, globals);
}
