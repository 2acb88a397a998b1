//===- OperatorTable.cpp - The operators of a context ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Node.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectInterface.h"
#include "mx/Import/Onnx/Import.h"

#include <map>

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;

namespace {
/// Hangs on the builtin dialect, which every context has.
struct Rows final : DialectInterface::Base<Rows> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Rows)
  explicit Rows(Dialect *dialect) : Base(dialect) {}

  static Rows &get(MLIRContext *context) {
    Dialect *builtin = context->getLoadedDialect<BuiltinDialect>();
    auto *rows = builtin->getRegisteredInterface<Rows>();
    return rows ? *rows : builtin->addInterface<Rows>();
  }

  /// Keyed by domain and name.
  std::map<std::pair<std::string, std::string>, OnnxOperator> operators;
};
} // namespace

void mx::addOnnxOperator(MLIRContext *context, OnnxOperator row) {
  auto key = std::pair(row.domain, row.name);
  Rows::get(context).operators[key] = std::move(row);
}

const OnnxOperator *importer::lookupOperator(MLIRContext *context,
                                             StringRef domain, StringRef name) {
  auto &operators = Rows::get(context).operators;
  auto found = operators.find({domain.str(), name.str()});
  return found == operators.end() ? nullptr : &found->second;
}

SmallVector<StringRef> mx::getOnnxOperatorNames(MLIRContext *context) {
  return llvm::map_to_vector(
      Rows::get(context).operators,
      [](const auto &entry) -> StringRef { return entry.second.name; });
}

void mx::printOnnxOperators(MLIRContext *context, raw_ostream &os) {
  constexpr size_t kLineWidth = 88;
  auto rows = llvm::make_second_range(Rows::get(context).operators);
  std::optional<StringRef> domain;
  size_t column = 0;
  for (const OnnxOperator &row : rows) {
    if (domain != row.domain) {
      os << (domain ? "\n\n" : "") << "### "
         << (row.domain.empty() ? "ai.onnx" : row.domain) << '\n';
      domain = row.domain;
      column = kLineWidth;
    }
    size_t width = row.name.size() + 3;
    bool breaks = column + width > kLineWidth;
    column = width + (breaks ? 0 : column);
    os << (breaks ? "\n`" : " `") << row.name << '`';
  }
  os << "\n\n### Limits of operators\n\n| Operator | Limits |\n|---|---|\n";
  for (const OnnxOperator &row : rows)
    if (!row.limits.empty())
      os << "| `" << row.domain << (row.domain.empty() ? "" : ".") << row.name
         << "` | " << row.limits << " |\n";
}

void OperatorTable::add(StringRef name, StringRef inputs,
                        std::function<LogicalResult(Node &)> import,
                        StringRef limits) {
  auto [domain, type] =
      name.contains('.') ? name.rsplit('.') : std::pair(StringRef(), name);
  // A plugin's row stands, whichever extension ran first.
  if (lookupOperator(context, domain, type))
    return;
  addOnnxOperator(context, {domain.str(), type.str(), inputs.str(),
                            [import = std::move(import)](OnnxNode &node) {
                              return import(static_cast<Node &>(node));
                            },
                            limits.str()});
}

void mx::registerOnnxOperators(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) {
    OperatorTable table(context);
    for (auto add : {addActivationOperators,      addArithmeticOperators,
                     addBitwiseOperators,         addContractionOperators,
                     addConvolutionOperators,     addFunctionOperators,
                     addGatherOperators,          addIfOperators,
                     addLayoutOperators,          addLoopOperators,
                     addMachineLearningOperators, addNormalizationOperators,
                     addPoolingOperators,         addQuantizedOperators,
                     addRandomOperators,          addRecurrentOperators,
                     addReductionOperators,       addResizeOperators,
                     addSamplingOperators,        addScatterOperators,
                     addSelectionOperators,       addSequenceOperators,
                     addShapeOperators,           addSignalOperators,
                     addTransformerOperators})
      add(table);
  });
}
