//===- Matrix.cpp - Coefficients of the mixer -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Dialect/Text/Matrix.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::mx::text;

using EmitError = function_ref<InFlightDiagnostic()>;

static constexpr uint32_t kMaxWindow = 32, kMaxRows = 256;

/// Builds rows that keep column 0, and column k where bit k - 1 of their mask
/// is set.
static Matrix keepColumns(ArrayRef<uint32_t> columns, ArrayRef<int> masks) {
  Matrix matrix;
  for (int mask : masks) {
    auto &row = matrix.emplace_back(columns);
    for (size_t k : llvm::seq<size_t>(1, row.size()))
      row[k] *= mask >> (k - 1) & 1;
  }
  return matrix;
}

/// Returns the pair of matrices that has this name, or none.
static SmallVector<Matrix, 2> lookupPair(StringRef name) {
  auto sparse = [](ArrayRef<int> masks) -> SmallVector<Matrix, 2> {
    return {keepColumns({1, 3, 5, 11, 23}, masks),
            keepColumns({7, 13, 29, 51, 101}, masks)};
  };
  if (name == "unigram")
    return {Matrix{{1}}, Matrix{{1}}};
  if (name == "osb")
    return sparse({1, 2, 4, 8});
  if (name == "markov")
    return sparse(llvm::to_vector(llvm::seq(16)));
  if (name == "string")
    return {Matrix{{1, 3, 5, 7, 11}}, Matrix{{51, 49, 43, 41, 37}}};
  return {};
}

/// Parses what follows `vector:`.
static FailureOr<Matrix> parseVector(StringRef text, EmitError emitError) {
  SmallVector<StringRef> words;
  llvm::SplitString(text, words);
  SmallVector<uint32_t> numbers;
  for (StringRef word : words)
    if (word.getAsInteger(10, numbers.emplace_back()))
      return emitError() << "has '" << word
                         << "', which is not an integer from 0 to 4294967295";
  if (numbers.size() < 2)
    return emitError() << "is not of the form 'vector: WINDOW ROWS c1 c2 ...'";

  uint32_t window = numbers[0], rows = numbers[1];
  if (window < 1 || window > kMaxWindow)
    return emitError() << "has a window of " << window << ", outside 1 to "
                       << kMaxWindow;
  if (rows < 1 || rows > kMaxRows)
    return emitError() << "has " << rows << " rows, outside 1 to " << kMaxRows;
  ArrayRef<uint32_t> coefficients = ArrayRef(numbers).drop_front(2);
  if (coefficients.size() != size_t(window) * rows)
    return emitError() << "has " << coefficients.size()
                       << " coefficients, but its window and rows need "
                       << window * rows;

  Matrix matrix;
  for (size_t row : llvm::seq(rows))
    matrix.emplace_back(coefficients.slice(row * window, window));
  return matrix;
}

static FailureOr<SmallVector<Matrix, 2>> parseEntry(StringRef spelling,
                                                    EmitError emitError) {
  spelling = spelling.trim();
  if (spelling.consume_front("vector:")) {
    FailureOr<Matrix> matrix = parseVector(spelling, emitError);
    if (failed(matrix))
      return failure();
    return SmallVector<Matrix, 2>{*matrix};
  }
  StringRef name = spelling;
  bool first = name.consume_back(".first");
  bool second = !first && name.consume_back(".second");
  SmallVector<Matrix, 2> pair = lookupPair(name);
  if (pair.empty())
    return emitError() << "is '" << spelling
                       << "', not unigram, osb, markov, string or 'vector: "
                          "WINDOW ROWS c1 c2 ...'";
  if (first || second)
    return SmallVector<Matrix, 2>{pair[second]};
  return pair;
}

FailureOr<Matrix> mx::text::parseMatrices(ArrayRef<StringRef> spellings,
                                          EmitError emitError) {
  SmallVector<Matrix> matrices;
  size_t rows = 0, window = 0;
  for (auto [index, spelling] : llvm::enumerate(spellings)) {
    auto emitEntryError = [&] {
      return emitError() << "matrix #" << index << " ";
    };
    auto entry = parseEntry(spelling, emitEntryError);
    if (failed(entry))
      return failure();
    const Matrix &matrix = entry->front();
    if (index > 0 && matrix.size() != rows)
      return emitEntryError()
             << "has " << matrix.size() << " rows, but matrix #0 has " << rows;
    rows = matrix.size();
    window = std::max(window, matrix.front().size());
    llvm::append_range(matrices, *entry);
  }

  Matrix interleaved;
  for (size_t row : llvm::seq(rows))
    for (const Matrix &matrix : matrices)
      interleaved.emplace_back(matrix[row]).resize(window);
  return interleaved;
}
