//===- StridedTensor.cpp - Views of constant data -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StridedTensor.h"

#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::mx;

int64_t mx::countElements(ArrayRef<int64_t> sizes) {
  constexpr int64_t kSaturated = std::numeric_limits<int64_t>::max();
  int64_t count = 1;
  for (int64_t size : sizes) {
    if (size < 0)
      return kSaturated;
    count = llvm::checkedMul(count, size).value_or(kSaturated);
  }
  return count;
}

LogicalResult
mx::forEachIndex(ArrayRef<int64_t> sizes,
                 function_ref<LogicalResult(ArrayRef<int64_t>)> visit) {
  SmallVector<int64_t> indexes(sizes.size());
  for (int64_t left = countElements(sizes); left > 0; --left) {
    if (failed(visit(indexes)))
      return failure();
    for (size_t dim = sizes.size(); dim-- && ++indexes[dim] == sizes[dim];)
      indexes[dim] = 0;
  }
  return success();
}

static SmallVector<int64_t> getRowMajorStrides(ArrayRef<int64_t> sizes,
                                               int64_t elementBytes) {
  SmallVector<int64_t> strides(sizes.size());
  uint64_t stride = elementBytes;
  for (size_t dim = sizes.size(); dim--; stride *= sizes[dim])
    strides[dim] = stride;
  return strides;
}

StridedTensor StridedTensor::get(const ConstantData &constant) {
  Type element = constant.type.getElementType();
  int64_t bytes = getElementBytes(element);
  ArrayRef<int64_t> sizes = constant.type.getShape();
  return {element,
          bytes,
          llvm::to_vector(sizes),
          getRowMajorStrides(sizes, constant.isSplat ? 0 : bytes),
          const_cast<char *>(constant.bytes.data()),
          constant.owner};
}

StridedTensor StridedTensor::allocate(Type elementType,
                                      ArrayRef<int64_t> sizes) {
  int64_t bytes = getElementBytes(elementType);
  auto storage =
      std::make_shared<std::vector<char>>(countElements(sizes) * bytes);
  return {elementType,
          bytes,
          llvm::to_vector(sizes),
          getRowMajorStrides(sizes, bytes),
          storage->data(),
          storage};
}

StridedTensor StridedTensor::splat(Type elementType, ArrayRef<int64_t> sizes,
                                   Word element) {
  StridedTensor scalar = allocate(elementType, {});
  scalar.store(scalar.data, element);
  return scalar.reshape(sizes);
}

bool StridedTensor::isSplat() const {
  return !llvm::is_contained(sizes, 0) &&
         llvm::all_of_zip(sizes, strides, [](int64_t size, int64_t stride) {
           return size == 1 || stride == 0;
         });
}

bool StridedTensor::isRowMajor() const {
  SmallVector<int64_t> expected = getRowMajorStrides(sizes, elementBytes);
  for (auto [size, stride, rowMajor] : llvm::zip(sizes, strides, expected))
    if (size != 1 && stride != rowMajor)
      return false;
  return true;
}

char *StridedTensor::locate(ArrayRef<int64_t> indexes) const {
  char *address = data;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (indexes[dim] < 0 || indexes[dim] >= sizes[dim])
      return nullptr;
    address += indexes[dim] * strides[dim];
  }
  return address;
}

/// Copies one element. Each case compiles to a single move.
static void copyElement(void *to, const void *from, int64_t bytes) {
  if (bytes == 4)
    std::memcpy(to, from, 4);
  else if (bytes == 1)
    std::memcpy(to, from, 1);
  else
    std::memcpy(to, from, bytes);
}

Word StridedTensor::load(const char *address) const {
  Word element = 0;
  copyElement(&element, address, elementBytes);
  return element;
}

void StridedTensor::store(char *address, Word element) const {
  copyElement(address, &element, elementBytes);
}

void StridedTensor::load(const char *address, int64_t stride,
                         MutableArrayRef<Word> elements) const {
  for (auto [index, element] : llvm::enumerate(elements))
    element = load(address + int64_t(index) * stride);
}

void StridedTensor::store(char *address, int64_t stride,
                          ArrayRef<Word> elements) const {
  for (auto [index, element] : llvm::enumerate(elements))
    store(address + int64_t(index) * stride, element);
}

std::optional<StridedTensor>
StridedTensor::slice(ArrayRef<int64_t> offsets, ArrayRef<int64_t> sliceSizes,
                     ArrayRef<int64_t> steps) const {
  StridedTensor result = *this;
  result.sizes.assign(sliceSizes);
  if (countElements(sliceSizes) == 0)
    return result;
  SmallVector<int64_t> last;
  for (auto [offset, size, step, stride] :
       llvm::zip_equal(offsets, sliceSizes, steps, result.strides)) {
    if (size < 0)
      return std::nullopt;
    last.push_back(llvm::checkedMulAdd(size - 1, step, offset).value_or(-1));
    stride = size == 1 ? 0 : uint64_t(stride) * step;
  }
  result.data = locate(offsets);
  if (!result.data || !locate(last))
    return std::nullopt;
  return result;
}

StridedTensor StridedTensor::reshape(ArrayRef<int64_t> newSizes) const {
  StridedTensor result = *this;
  result.sizes.assign(newSizes);
  result.strides = getRowMajorStrides(newSizes, isSplat() ? 0 : elementBytes);
  return result;
}

void StridedTensor::assign(const StridedTensor &source) const {
  assert(sizes == source.sizes && "the tensors must have one shape");
  if (llvm::is_contained(sizes, 0))
    return;
  // The last dimension that has several elements is the inner loop.
  size_t rank = sizes.size();
  while (rank > 0 && sizes[rank - 1] == 1)
    --rank;
  if (rank == 0)
    return copyElement(data, source.data, elementBytes);

  int64_t count = sizes[rank - 1], bytes = elementBytes;
  int64_t toStride = strides[rank - 1], fromStride = source.strides[rank - 1];
  SmallVector<int64_t> rows(sizes);
  rows[rank - 1] = 1;
  (void)forEachIndex(rows, [&](ArrayRef<int64_t> row) {
    char *to = locate(row);
    const char *from = source.locate(row);
    if (toStride == bytes && fromStride == bytes)
      std::memcpy(to, from, count * bytes);
    else
      for (int64_t i = 0; i < count; ++i)
        copyElement(to + i * toStride, from + i * fromStride, bytes);
    return success();
  });
}
