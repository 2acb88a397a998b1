//===- Windows.cpp - The sliding windows of convolution and pooling -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Windows.h"

using namespace mlir;
using namespace mlir::mx::importer;

SmallVector<int64_t> mx::importer::getWindowAttribute(Node &node,
                                                      StringRef name,
                                                      size_t count,
                                                      int64_t least) {
  ArrayRef<int64_t> list = node.getInts(name).value_or(ArrayRef<int64_t>());
  if (!list.empty() && list.size() != count)
    node.mismatch() << "'" << name << "' has " << list.size()
                    << " entries, but the input's rank calls for " << count;
  else if (llvm::any_of(
               list, [&](int64_t n) { return n < least || n > kMaxElements; }))
    node.refuse() << "each of '" << name << "' must be between " << least
                  << " and " << kMaxElements;
  else if (!list.empty())
    return SmallVector<int64_t>(list);
  return SmallVector<int64_t>(count, least);
}

Shape mx::importer::getKernelShape(Node &node, Value w) {
  Shape kernel(ArrayRef<Expr>(node.getShape(w)).drop_front(2));
  if (node.getInts("kernel_shape"))
    for (auto [size, given] :
         llvm::zip(kernel,
                   getWindowAttribute(node, "kernel_shape", kernel.size(), 1)))
      size =
          node.requireEqual(size, given, "'kernel_shape' and the sizes of W");
  return kernel;
}

Window::Window(Node &node, ArrayRef<Expr> kernel)
    : kernel(kernel), overhang(kernel.size(), 0),
      strides(getWindowAttribute(node, "strides", kernel.size(), 1)),
      dilations(getWindowAttribute(node, "dilations", kernel.size(), 1)),
      autoPad(node.getString("auto_pad") == ""
                  ? "NOTSET"
                  : node.getChoice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER",
                                                "SAME_LOWER"})) {
  SmallVector<int64_t> pads =
      getWindowAttribute(node, "pads", 2 * kernel.size(), 0);
  // ONNX forbids both. Converters write both, and ONNX Runtime takes
  // `auto_pad`.
  if (autoPad != "NOTSET")
    llvm::fill(pads, 0);
  low.assign(pads.begin(), pads.begin() + kernel.size());
  high.assign(pads.begin() + kernel.size(), pads.end());
  for (Expr size : kernel)
    node.require(size >= 1, "the kernel is empty");
}

void Window::splitPadding(size_t dim, Expr total) {
  total = max(total, 0);
  low[dim] = autoPad == "SAME_UPPER" ? total / 2 : ceilDiv(total, 2);
  high[dim] = max(total - low[dim], 0);
}

void Window::slide(Node &node, ArrayRef<Expr> input, bool roundsUp) {
  for (auto [dim, size, stride] : llvm::enumerate(input, strides)) {
    Expr extent = getExtent(dim);
    if (padsToSame()) {
      output.push_back(ceilDiv(size, stride));
      splitPadding(dim, stride == 1
                            ? extent - 1
                            : (output[dim] - 1) * stride + extent - size);
      continue;
    }
    // The constants are summed first: a length that padding keeps stays itself.
    Expr slack = low[dim] + high[dim] - extent;
    Expr span = size + (slack + (roundsUp ? 2 * stride - 1 : stride));
    node.require(span >= 0, "the input is smaller than the kernel");
    Expr count = span / stride;
    if (roundsUp) {
      // No window starts in the padding at the end.
      count = select((count - 1) * stride >= size + low[dim], count - 1, count);
      overhang[dim] = max((count - 1) * stride - slack - size, 0);
    }
    output.push_back(count);
  }
  output = node.requireSizes(output);
}

Value Window::pad(Node &node, Value tensor, Expr scalar) const {
  Shape before(getRank(tensor) - kernel.size(), 0), after = before;
  for (size_t dim : llvm::seq(kernel.size())) {
    before.push_back(low[dim]);
    after.push_back(high[dim] + overhang[dim]);
  }
  return mx::importer::pad(node, tensor, before, after, scalar);
}
