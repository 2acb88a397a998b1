//===- Precision.cpp - Precisions, and who asks for them ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Precision.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::mx;
using enum PrecisionMark;

/// From the most to the least accurate.
static constexpr std::pair<Precision, StringLiteral> kPrecisions[] = {
    {Precision::F32, "f32"},
    {Precision::F16, "f16"},
    {Precision::BF16, "bf16"},
    {Precision::Int8, "int8"}};

/// Both the metadata of a location, and the attribute that stores it.
static constexpr StringLiteral kQuantized = "mx.quantized";
static constexpr StringLiteral kKept = "mx.kept";

static auto *findRow(Precision precision) {
  return llvm::find_if(kPrecisions,
                       [&](auto row) { return row.first == precision; });
}

StringRef mx::getPrecisionName(Precision precision) {
  return findRow(precision)->second;
}

std::optional<Precision> mx::parsePrecision(StringRef name) {
  for (auto [precision, known] : kPrecisions)
    if (name == known)
      return precision;
  return std::nullopt;
}

static Location addMetadata(Location loc, const Twine &text) {
  return FusedLoc::get(loc.getContext(), loc,
                       StringAttr::get(loc.getContext(), text));
}

static StringRef getMetadata(Location loc) {
  auto fused = dyn_cast<FusedLoc>(loc);
  auto text =
      dyn_cast_or_null<StringAttr>(fused ? fused.getMetadata() : nullptr);
  return text ? text.getValue() : "";
}

static SmallVector<Location> getParts(Location loc) {
  if (auto call = dyn_cast<CallSiteLoc>(loc))
    return {call.getCallee(), call.getCaller()};
  auto fused = dyn_cast<FusedLoc>(loc);
  return fused ? llvm::to_vector(fused.getLocations())
               : SmallVector<Location>();
}

static bool isQuantized(Location loc) {
  SmallVector<Location> parts = getParts(loc);
  return getMetadata(loc) == kQuantized ||
         (isa<CallSiteLoc>(loc)
              ? llvm::any_of(parts, isQuantized)
              : !parts.empty() && llvm::all_of(parts, isQuantized));
}

Location mx::addPrecisionMark(Location loc, PrecisionMark mark) {
  assert(mark != None && "no mark has no metadata");
  return addMetadata(loc, mark == Kept ? kKept : kQuantized);
}

PrecisionMark mx::getPrecisionMark(Location loc) {
  if (getOwnPrecision(loc) == Precision::F32)
    return Kept;
  return isQuantized(loc) ? Quantized : None;
}

Location mx::addPrecision(Location loc, Precision precision) {
  if (getOwnPrecision(loc) == precision)
    return loc;
  return precision == Precision::F32
             ? addMetadata(loc, kKept)
             : addMetadata(loc, "mx." + getPrecisionName(precision));
}

std::optional<Precision> mx::getOwnPrecision(Location loc) {
  StringRef text = getMetadata(loc);
  if (text == kKept)
    return Precision::F32;
  std::optional<Precision> best;
  if (text.consume_front("mx.") && (best = parsePrecision(text)))
    return best;
  for (Location part : getParts(loc))
    if (std::optional<Precision> own = getOwnPrecision(part);
        own && (!best || findRow(*own) < findRow(*best)))
      best = own;
  return best;
}

static std::optional<Precision> readAttribute(Operation *op) {
  auto name = op ? op->getAttrOfType<StringAttr>(kPrecisionAttr) : nullptr;
  return name ? parsePrecision(name) : std::nullopt;
}

Precision mx::getPrecision(Operation *op) {
  return getOwnPrecision(op->getLoc())
      .value_or(readAttribute(op->getParentOfType<ModuleOp>())
                    .value_or(Precision::F32));
}

void mx::storePrecisions(Operation *root) {
  root->walk([](Operation *op) {
    // Only an op that computes tensors from others can become a product.
    if (llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>) ||
        llvm::none_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      return;
    Builder b(op);
    if (isQuantized(op->getLoc()))
      op->setDiscardableAttr(kQuantized, b.getUnitAttr());
    if (std::optional<Precision> own = getOwnPrecision(op->getLoc()))
      op->setDiscardableAttr(kPrecisionAttr,
                             b.getStringAttr(getPrecisionName(*own)));
  });
}

LogicalResult mx::loadPrecisions(Operation *root) {
  WalkResult result = root->walk([](Operation *op) -> WalkResult {
    std::optional<Precision> own = readAttribute(op);
    if (Attribute text = op->getDiscardableAttr(kPrecisionAttr); text && !own)
      return emitError(op->getLoc()) << text << " is not a precision";
    if (op->removeDiscardableAttr(kQuantized) && !isQuantized(op->getLoc()))
      op->setLoc(addPrecisionMark(op->getLoc(), Quantized));
    if (own && !isa<ModuleOp>(op)) {
      op->removeDiscardableAttr(kPrecisionAttr);
      op->setLoc(addPrecision(op->getLoc(), *own));
    }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}
