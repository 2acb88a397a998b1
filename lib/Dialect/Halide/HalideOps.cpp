//===- HalideOps.cpp - The halide dialect ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Halide/HalideOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/DialectImplementation.h"
#include "mx/Dialect/Halide/Expressions.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::halide;

#include "mx/Dialect/Halide/HalideDialect.cpp.inc"
#include "mx/Dialect/Halide/HalideEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "mx/Dialect/Halide/HalideTypes.cpp.inc"

void HalideDialect::initialize() {
  addTypes<StageType>();
  addOperations<
#define GET_OP_LIST
#include "mx/Dialect/Halide/HalideOps.cpp.inc"
      >();
}

bool halide::isIdentifier(Attribute name) {
  StringRef text = cast<StringAttr>(name).getValue();
  return !text.empty() && llvm::isAlpha(text.front()) &&
         llvm::all_of(text,
                      [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

FuncOp halide::getFunc(Value stage) {
  while (auto update = stage.getDefiningOp<UpdateOp>())
    stage = update.getStage();
  return stage.getDefiningOp<FuncOp>();
}

int halide::getUpdateIndex(UpdateOp update) {
  auto previous = update.getStage().getDefiningOp<UpdateOp>();
  return previous ? getUpdateIndex(previous) + 1 : 0;
}

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

static ParseResult parseKernelBody(OpAsmParser &parser, Region &region) {
  SmallVector<OpAsmParser::Argument> arguments;
  return failure(parser.parseArgumentList(arguments,
                                          OpAsmParser::Delimiter::Paren,
                                          /*allowType=*/true) ||
                 parser.parseRegion(region, arguments));
}

static void printKernelBody(OpAsmPrinter &printer, Operation *,
                            Region &region) {
  printer << '(';
  llvm::interleaveComma(region.getArguments(), printer, [&](auto argument) {
    printer.printRegionArgument(argument);
  });
  printer << ") ";
  printer.printRegion(region, /*printEntryBlockArgs=*/false);
}

static ParseResult
parseAccess(OpAsmParser &parser, AffineMapAttr &map,
            SmallVectorImpl<OpAsmParser::UnresolvedOperand> &indexes) {
  NamedAttrList unused;
  Attribute parsed;
  if (parser.parseAffineMapOfSSAIds(indexes, parsed, "map", unused))
    return failure();
  map = cast<AffineMapAttr>(parsed);
  return success();
}

static void printAccess(OpAsmPrinter &printer, Operation *, AffineMapAttr map,
                        ValueRange indexes) {
  printer << '[';
  printer.printAffineMapOfSSAIds(map, indexes);
  printer << ']';
}

//===----------------------------------------------------------------------===//
// KernelOp
//===----------------------------------------------------------------------===//

SmallVector<VarOp, 4> KernelOp::getVars() {
  return llvm::to_vector(getOps<VarOp>());
}

SmallVector<StoreOp, 4> KernelOp::getStores() {
  return llvm::to_vector(getOps<StoreOp>());
}

FuncOp KernelOp::getOutput() {
  return (*getOps<StoreOp>().begin()).getStage().getDefiningOp<FuncOp>();
}

DistributeOp KernelOp::getDistribution() {
  auto all = getOps<DistributeOp>();
  return all.empty() ? nullptr : *all.begin();
}

static VarOp getVar(Value index) {
  return index ? index.getDefiningOp<VarOp>() : nullptr;
}

VarOp KernelOp::getRows() {
  DistributeOp distribution = getDistribution();
  return distribution ? getVar(distribution.getRows()) : nullptr;
}

VarOp KernelOp::getPanels() {
  DistributeOp distribution = getDistribution();
  return distribution ? getVar(distribution.getPanels()) : nullptr;
}

int64_t KernelOp::getTallest() {
  int64_t tallest = 1;
  for (ScheduleOp schedule : getOps<ScheduleOp>())
    tallest = std::max<int64_t>(tallest, schedule.getHeight());
  return tallest;
}

std::string KernelOp::getFunctionName(ScheduleOp schedule) {
  return (getSymName() + "_rows" + Twine(schedule.getHeight())).str();
}

/// Checks that the stores bind each element of one func to a last argument.
static LogicalResult verifyStores(KernelOp kernel) {
  SmallVector<StoreOp> stores = kernel.getStores();
  FuncOp output = stores.empty() ? FuncOp() : kernel.getOutput();
  ArrayRef<BlockArgument> arguments = kernel.getBody()->getArguments();
  if (!output || output.getValues().size() != stores.size() ||
      arguments.size() < stores.size())
    return kernel.emitOpError("needs one store for each element of its output");
  for (auto [store, value, buffer] : llvm::zip_equal(
           stores, output.getValues(), arguments.take_back(stores.size()))) {
    if (store.getStage() != output || store.getBuffer() != buffer ||
        !buffer.hasOneUse())
      return store.emitOpError("must be the only use of the kernel's next "
                               "output, and store the same func as the others");
    if (store.getBuffer().getType().getElementType() != value.getType())
      return store.emitOpError("stores an element of type ") << value.getType();
  }
  return success();
}

/// Checks that there is a schedule for each height that the host may ask for.
static LogicalResult verifyHeights(KernelOp kernel) {
  llvm::SmallDenseSet<int64_t> heights;
  for (ScheduleOp schedule : kernel.getOps<ScheduleOp>())
    if (!heights.insert(schedule.getHeight()).second)
      return schedule.emitOpError("repeats a height");
  if (heights.empty())
    return kernel.getDistribution()
               ? kernel.emitOpError("is distributed, and so needs a schedule")
               : success();

  if (llvm::range_size(kernel.getOps<DistributeOp>()) > 1)
    return kernel.emitOpError("is distributed twice");
  VarOp var = kernel.getRows();
  int64_t size = var ? var.getSize() : 1;
  int64_t lowest = 1, highest = kernel.getTallest();
  if (ShapedType::isStatic(size)) {
    int64_t tiles = llvm::divideCeil(size, highest);
    lowest = size / tiles;
    highest = llvm::divideCeil(size, tiles);
  } else if (var.getMultipleOf().value_or(1) % highest == 0) {
    lowest = highest;
  } else if (heights.size() == 3) {
    highest = 1;
  }
  for (int64_t height : llvm::seq_inclusive(lowest, highest))
    if (!heights.contains(height))
      return kernel.emitOpError("needs a schedule of height ") << height;
  return success();
}

LogicalResult mx::halide::requireSchedules(Operation *module) {
  for (KernelOp kernel : module->getRegion(0).getOps<KernelOp>())
    if (kernel.getOps<ScheduleOp>().empty())
      return kernel.emitOpError("needs a schedule; run --schedule-kernels");
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  if (!isIdentifier(getSymNameAttr()))
    return emitOpError("needs a name that is an identifier");
  for (Type type : getBody()->getArgumentTypes()) {
    auto buffer = dyn_cast<MemRefType>(type);
    if (!isScalarType(getElementTypeOrSelf(type)) ||
        (buffer ? !buffer.getLayout().isIdentity() : isa<ShapedType>(type)))
      return emitOpError("cannot take an argument of type ") << type;
  }
  llvm::StringSet<> names;
  for (Operation &op : *getBody()) {
    if (op.getDialect() != (*this)->getDialect() && !isExpression(&op))
      return op.emitOpError("has no Halide expression");
    if (isa<VarOp, RVarOp, FuncOp>(op) &&
        !names.insert(cast<StringAttr>(*op.getInherentAttr("name"))).second)
      return op.emitOpError("repeats a name");
  }
  return failure(failed(verifyStores(*this)) || failed(verifyHeights(*this)));
}

//===----------------------------------------------------------------------===//
// CallOp
//===----------------------------------------------------------------------===//

void CallOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : (*this)->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    if (isDpsInit(&operand))
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
    else
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
  }
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError("names no kernel");
  // Folding a cast into the call may show sizes that the kernel leaves open.
  auto fits = [](Type operand, Type argument) {
    auto given = dyn_cast<ShapedType>(operand);
    auto buffer = dyn_cast<MemRefType>(argument);
    if (!given || !buffer)
      return operand == argument;
    return given.hasRank() &&
           given.getElementType() == buffer.getElementType() &&
           llvm::equal(given.getShape(), buffer.getShape(),
                       [](int64_t size, int64_t wanted) {
                         return size == wanted || ShapedType::isDynamic(wanted);
                       });
  };
  if (!llvm::all_of_zip(getKernelOperands().getTypes(),
                        kernel.getBody()->getArgumentTypes(), fits) ||
      getOutputs().size() != kernel.getStores().size())
    return emitOpError("does not match the kernel's arguments");
  if (llvm::count_if(kernel.getVars(), [](VarOp var) {
        return !var.getExtent();
      }) != std::ssize(getExtents()))
    return emitOpError("needs one extent for each dynamic var");
  return success();
}

//===----------------------------------------------------------------------===//
// The algorithm
//===----------------------------------------------------------------------===//

static LogicalResult verifyAccess(Operation *op, const Access &access) {
  if (access.map.getNumSymbols() ||
      access.map.getNumDims() != access.indexes.size() ||
      access.map.getNumResults() != access.buffer.getType().getRank() ||
      !llvm::all_of(access.map.getResults(),
                    [](AffineExpr index) { return index.isPureAffine(); }))
    return op->emitOpError("needs one affine index for each dimension");
  return success();
}

LogicalResult LoadOp::verify() { return verifyAccess(*this, getAccess()); }

SmallVector<int64_t> StoreOp::getStrides() {
  return llvm::map_to_vector(getParentOp().getVars(), [&](VarOp var) {
    return getAccess().getStride(var);
  });
}

LogicalResult StoreOp::verify() {
  bool isLinear = llvm::all_of(getIndexes(), [](Value index) {
    return isa<BlockArgument>(index) || index.getDefiningOp<VarOp>();
  });
  for (AffineExpr index : getMap().getResults())
    index.walk([&](AffineExpr term) {
      isLinear &=
          !llvm::is_contained({AffineExprKind::Mod, AffineExprKind::FloorDiv,
                               AffineExprKind::CeilDiv},
                              term.getKind());
    });
  if (!isLinear)
    return emitOpError("needs indexes that are linear in vars and arguments");
  return verifyAccess(*this, getAccess());
}

static LogicalResult verifyElements(Operation *op, Value stage,
                                    ValueRange values) {
  if (getFunc(stage).getValues().getTypes() != values.getTypes())
    return op->emitOpError("does not match the elements of its func");
  return success();
}

unsigned VarOp::getDynamicIndex() {
  return llvm::count_if(getParentOp().getVars(), [&](VarOp var) {
    return !var.getExtent() && var->isBeforeInBlock(*this);
  });
}

UpdateOp RVarOp::getUpdate() {
  for (Operation *user : (*this)->getUsers())
    if (auto update = dyn_cast<UpdateOp>(user);
        update && llvm::is_contained(update.getRvars(), getResult()))
      return update;
  return {};
}

LogicalResult RVarOp::verify() {
  if (!getUpdate() || getExtent().getDefiningOp<RVarOp>())
    return emitOpError("needs an update, and an extent that is not an rvar");
  return success();
}

LogicalResult UpdateOp::verify() {
  Operation *previous = nullptr;
  bool isUsed = false;
  for (Value value : getRvars()) {
    auto rvar = value.getDefiningOp<RVarOp>();
    if (!rvar || rvar.getUpdate() != *this ||
        (previous && previous->getNextNode() != rvar))
      return emitOpError("must be over rvars of its own that stand together");
    previous = rvar;
    isUsed |= !value.hasOneUse();
  }
  // Halide finds an update's domain in its expressions.
  if (!isUsed)
    return emitOpError("must use one of its rvars");
  return verifyElements(*this, getStage(), getValues());
}

LogicalResult RefOp::verify() {
  return verifyElements(*this, getStage(), getValues());
}

//===----------------------------------------------------------------------===//
// Schedules
//===----------------------------------------------------------------------===//

LogicalResult ScheduleOp::verifyRegions() {
  for (Operation &op : *getBody())
    if (op.getDialect() != (*this)->getDialect() || isa<KernelOp, CallOp>(op))
      return op.emitOpError("is not a directive");
  return success();
}

int AlignMinOp::getDimension() {
  SmallVector<VarOp> vars = getParentOp().getParentOp().getVars();
  for (auto [dim, var] : llvm::enumerate(llvm::reverse(vars)))
    if (var.getName() == getLoop())
      return dim;
  return -1;
}

LogicalResult AlignMinOp::verify() {
  return getDimension() < 0 ? emitOpError("must name a var") : success();
}

LogicalResult PrefetchPanelOp::verify() {
  KernelOp kernel = getParentOp().getParentOp();
  if (!kernel.getRows() || !kernel.getPanels())
    return emitOpError("needs a distribution of rows and panels");
  if (llvm::none_of(getBuffer().getUsers(), llvm::IsaPred<LoadOp>))
    return emitOpError("must name an input that the kernel loads from");
  return success();
}

LogicalResult RFactorOp::verify() {
  return getStage().getDefiningOp<UpdateOp>() ? success()
                                              : emitOpError("needs an update");
}

LogicalResult DistributeOp::verify() {
  if (!llvm::all_of(getOperands(),
                    [](Value var) { return var.getDefiningOp<VarOp>(); }) ||
      (getRows() && getRows() == getPanels()))
    return emitOpError("must name distinct vars");
  if (bool(getPanels()) != getWidth().has_value() ||
      (getSharePanels() && !getPanels()))
    return emitOpError("needs both panels and their width");
  return success();
}

#define GET_OP_CLASSES
#include "mx/Dialect/Halide/HalideOps.cpp.inc"
