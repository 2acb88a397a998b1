//===- EmitCpp.cpp - A kernel as C++ for Halide ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Prints the calls that Pipeline.cpp makes.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Support/IndentedOstream.h"
#include "mlir/Tools/mlir-translate/Translation.h"
#include "mx/Dialect/Halide/Expressions.h"
#include "mx/Dialect/Halide/HalideOps.h"
#include "mx/Target/Halide/Export.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>

using namespace mlir;
using namespace mlir::mx::halide;
using llvm::formatv;
using llvm::join;

static constexpr StringLiteral kPrelude =
#include "Prelude.h.inc"
    ;

static constexpr StringLiteral kRows[] = {
#define MX_EXPRESSION(Op, condition, ...) #__VA_ARGS__,
#include "mx/Dialect/Halide/Expressions.def"
};

/// A longer expression gets a name, even if it is used once.
static constexpr size_t kMaxInlineLength = 36;

static std::string printType(Type type) {
  if (type.isInteger(1))
    return "Bool()";
  StringRef kind = type.isBF16()          ? "BFloat"
                   : isa<FloatType>(type) ? "Float"
                                          : "Int";
  return formatv("{0}({1})", kind,
                 type.isIndex() ? 32 : type.getIntOrFloatBitWidth());
}

static std::string printConstant(TypedAttr value) {
  std::string type = printType(value.getType());
  if (auto integer = dyn_cast<IntegerAttr>(value)) {
    if (value.getType().isInteger(1))
      return integer.getValue().isOne() ? "const_true()" : "const_false()";
    int64_t number = integer.getValue().getSExtValue();
    if (type == "Int(32)" && number != INT32_MIN)
      return std::to_string(number);
    return formatv("make_const({0}, int64_t({1}ULL))", type, number);
  }
  double number = cast<FloatAttr>(value).getValueAsDouble();
  if (!std::isfinite(number))
    return formatv("make_const({0}, {1})", type,
                   std::isnan(number) ? "NAN"
                   : number > 0       ? "INFINITY"
                                      : "-INFINITY");
  char digits[32];
  bool isF32 = value.getType().isF32();
  std::string text(
      digits, isF32 ? std::to_chars(digits, std::end(digits), float(number)).ptr
                    : std::to_chars(digits, std::end(digits), number).ptr);
  if (text.find_first_of(".e") == std::string::npos)
    text += ".0";
  return isF32 ? text + "f" : formatv("make_const({0}, {1})", type, text).str();
}

/// Brackets `text` if it has an operator outside all brackets.
static std::string bracket(StringRef text) {
  int depth = 0;
  for (char c : text) {
    depth += StringRef("([").contains(c) - StringRef(")]").contains(c);
    if (depth == 0 && StringRef(" -!").contains(c))
      return ("(" + text + ")").str();
  }
  return text.str();
}

static std::string printStrides(ArrayRef<int64_t> strides) {
  auto items = llvm::map_to_vector(llvm::reverse(strides), [](int64_t stride) {
    return ShapedType::isStatic(stride) ? std::to_string(stride) : "Expr()";
  });
  return "{" + join(items, ", ") + "}";
}

namespace {

class KernelPrinter {
public:
  KernelPrinter(KernelOp kernel, raw_indented_ostream &os)
      : kernel(kernel), os(os) {
    for (auto all = kernel.getVars(); VarOp var : llvm::reverse(all))
      vars.push_back(text[var] = var.getName().str());
    for (BlockArgument argument : kernel.getBody()->getArguments())
      text[argument] = "in" + std::to_string(argument.getArgNumber());
    for (auto [index, store] : llvm::enumerate(kernel.getStores()))
      text[store.getBuffer()] = "out" + std::to_string(index);
    inputs =
        kernel.getBody()->getArguments().drop_back(kernel.getStores().size());
  }

  void run() {
    printComment();
    os << "struct " << kernel.getSymName() << " {\n";
    os.indent();
    printMembers();
    SmallVector<ScheduleOp> schedules(kernel.getOps<ScheduleOp>());
    os << '\n';
    if (schedules.size() == 1)
      os << kernel.getSymName() << "() {\n";
    else
      os << "explicit " << kernel.getSymName() << "(int height) {\n";
    os.indent() << "// The algorithm.\n";
    for (Operation &op : *kernel.getBody())
      define(&op);
    printLayouts();
    os << "\n// The schedule.\n";
    printLoopNames(schedules);
    for (ScheduleOp schedule : schedules) {
      std::optional<raw_indented_ostream::DelimitedScope> branch;
      if (schedules.size() > 1) {
        os << "if (height == " << schedule.getHeight() << ") ";
        branch.emplace(os, "{\n", "}\n");
      }
      printSchedule(schedule);
    }
    os.unindent() << "}\n";
    os.unindent() << "};\n";
  }

private:
  void printComment() {
    os << "/// The caller realizes `" << kernel.getOutput().getName()
       << "` into views of its own buffers:\n";
    for (StoreOp store : kernel.getStores())
      os << "///   " << printAccess(store.getAccess()) << " of "
         << store.getBuffer().getType() << '\n';
    if (VarOp rows = kernel.getRows())
      os << "/// The extent of " << text[rows] << " is a multiple of "
         << "the tile's height.\n";
    if (VarOp panels = kernel.getPanels())
      os << "/// One call covers one panel of "
         << *kernel.getDistribution().getWidth() << " values of "
         << text[panels] << ".\n";
  }

  void printMembers() {
    for (BlockArgument input : inputs) {
      std::string type = printType(getElementTypeOrSelf(input));
      if (auto buffer = dyn_cast<MemRefType>(input.getType()))
        os << formatv("ImageParam {0}{{{1}, {2}, \"{0}\"}; // {3}\n",
                      text[input], type, buffer.getRank(), buffer);
      else
        os << formatv("Param<> {0}{{{1}, \"{0}\"};\n", text[input], type);
    }
    declare("Var", vars);
    declare("Func", llvm::map_to_vector(kernel.getOps<FuncOp>(), [](FuncOp op) {
              return op.getName().str();
            }));
  }

  void declare(StringRef type, ArrayRef<std::string> names) {
    if (names.empty())
      return;
    os << type << ' ';
    llvm::interleaveComma(names, os, [&](StringRef name) {
      os << formatv("{0}{{\"{0}\"}", name);
    });
    os << ";\n";
  }

  void printLayouts() {
    os << "\n// The layouts, innermost dimension first.\n";
    for (BlockArgument input : inputs) {
      auto buffer = dyn_cast<MemRefType>(input.getType());
      if (!buffer || buffer.getRank() == 0)
        continue;
      os << formatv("setInputStrides({0}, {1});\n", text[input],
                    printStrides(buffer.getStridesAndOffset().first));
    }
    for (auto [index, store] : llvm::enumerate(kernel.getStores()))
      os << formatv("setStrides({0}.output_buffers()[{1}], {2});\n",
                    kernel.getOutput().getName(), index,
                    printStrides(store.getStrides()));
  }

  std::string printIndex(AffineExpr index, ValueRange operands) {
    if (auto constant = dyn_cast<AffineConstantExpr>(index))
      return std::to_string(constant.getValue());
    if (auto dim = dyn_cast<AffineDimExpr>(index))
      return text[operands[dim.getPosition()]];
    auto binary = cast<AffineBinaryOpExpr>(index);
    std::string a = bracket(printIndex(binary.getLHS(), operands));
    std::string b = bracket(printIndex(binary.getRHS(), operands));
    switch (index.getKind()) {
    case AffineExprKind::Add:
      return a + " + " + b;
    case AffineExprKind::Mul:
      return a + " * " + b;
    case AffineExprKind::Mod:
      return a + " % " + b;
    case AffineExprKind::FloorDiv:
      return a + " / " + b;
    default:
      return "-(-" + a + " / " + b + ")";
    }
  }

  std::string printAccess(const Access &access) {
    SmallVector<std::string> indexes;
    for (unsigned dim : llvm::reverse(llvm::seq(access.map.getNumResults()))) {
      std::string index = printIndex(access.map.getResult(dim), access.indexes);
      if (access.isComputed(dim))
        index = formatv("inside({0}, {1}, {2})", text[access.buffer],
                        indexes.size(), index);
      indexes.push_back(index);
    }
    return formatv("{0}({1})", text[access.buffer], join(indexes, ", "));
  }

  /// Fills in a row of the table of expressions.
  std::string printExpression(Operation *op) {
    StringRef row = kRows[*findExpression(op)];
    std::string result;
    for (auto [at, c] : llvm::enumerate(row)) {
      char before = at ? row[at - 1] : '\0';
      char after = at + 1 < row.size() ? row[at + 1] : '\0';
      if (!StringRef("abct").contains(c) || llvm::isAlnum(before) ||
          llvm::isAlnum(after)) {
        result += c;
      } else if (c == 't') {
        result += printType(op->getResult(0).getType());
      } else {
        StringRef operand = text[op->getOperand(c - 'a')];
        StringRef head = row.take_front(at).rtrim();
        bool isArgument = StringRef(",)}").contains(after) &&
                          StringRef("({,").contains(head.back());
        result += isArgument ? operand.str() : bracket(operand);
      }
    }
    return result;
  }

  /// Records the text of `value`, under a name if it is long or shared.
  void bind(Value value, std::string expression) {
    if (!value.hasOneUse() || expression.size() > kMaxInlineLength) {
      std::string name = "v" + std::to_string(names++);
      os << "Expr " << name << " = " << expression << ";\n";
      expression = name;
    }
    text[value] = expression;
  }

  std::string printRef(Value stage) {
    return formatv("{0}({1})", getFunc(stage).getName(), join(vars, ", "));
  }

  void assign(Value stage, ValueRange values) {
    auto elements =
        llvm::map_to_vector(values, [&](Value value) { return text[value]; });
    os << printRef(stage) << " = ";
    if (values.size() == 1)
      os << elements.front() << ";\n";
    else
      os << "Tuple(" << join(elements, ", ") << ");\n";
  }

  void declareDomain(UpdateOp update) {
    SmallVector<std::string> ranges, parts;
    std::string domain = "r" + std::to_string(names++);
    for (auto [dim, value] :
         llvm::enumerate(llvm::reverse(update.getRvars()))) {
      auto rvar = value.getDefiningOp<RVarOp>();
      rvars.insert(text[rvar] = rvar.getName().str());
      ranges.push_back("0, " + text[rvar.getExtent()]);
      parts.push_back(formatv("{0} = {1}[{2}]", rvar.getName(), domain, dim));
    }
    os << "RDom " << domain << '(' << join(ranges, ", ") << ");\n"
       << "RVar " << join(parts, ", ") << ";\n";
  }

  void define(Operation *operation) {
    TypeSwitch<Operation *>(operation)
        .Case([&](RVarOp op) {
          if (op.getUpdate().getRvars().back() == op)
            declareDomain(op.getUpdate());
        })
        .Case([&](LoadOp op) { bind(op, printAccess(op.getAccess())); })
        .Case([&](FuncOp op) {
          assign(op, op.getValues());
          text[op] = op.getName();
        })
        .Case([&](UpdateOp op) {
          assign(op, op.getValues());
          text[op] = formatv("{0}.update({1})", getFunc(op).getName(),
                             getUpdateIndex(op));
        })
        .Case([&](RefOp op) {
          for (auto [index, value] : llvm::enumerate(op.getValues()))
            text[value] =
                op.getValues().size() == 1
                    ? printRef(op.getStage())
                    : formatv("{0}[{1}]", printRef(op.getStage()), index).str();
        })
        .Case([&](arith::ConstantOp op) {
          text[op] = printConstant(op.getValue());
        })
        .Case<VarOp, StoreOp, DistributeOp, ScheduleOp>([](auto) {})
        .Default([&](Operation *op) {
          bind(op->getResult(0), printExpression(op));
        });
  }

  void printLoopNames(ArrayRef<ScheduleOp> schedules) {
    llvm::SetVector<StringRef> pure, reduced;
    for (ScheduleOp schedule : schedules) {
      for (SplitOp op : schedule.getOps<SplitOp>()) {
        bool isReduced =
            rvars.contains(op.getLoop()) || reduced.contains(op.getLoop());
        for (StringRef name : {op.getOuter(), op.getInner()})
          if (!rvars.contains(name) && !llvm::is_contained(vars, name))
            (isReduced ? reduced : pure).insert(name);
      }
      for (RFactorOp op : schedule.getOps<RFactorOp>())
        pure.insert(op.getVar());
    }
    declare("Var", llvm::to_vector_of<std::string>(pure));
    declare("RVar", llvm::to_vector_of<std::string>(reduced));
  }

  std::string getFuncName(Value stage) {
    return StringRef(text[stage]).split('.').first.str();
  }

  /// Returns the call that a directive makes on its stage.
  std::string printDirective(Operation *directive) {
    return TypeSwitch<Operation *, std::string>(directive)
        .Case([](SplitOp op) {
          return formatv("split({0}, {1}, {2}, {3}, TailStrategy::{4})",
                         op.getLoop(), op.getOuter(), op.getInner(),
                         op.getFactor(), stringifyTail(op.getTail()))
              .str();
        })
        .Case<ReorderOp, ReorderStorageOp>([](auto op) {
          return op->getName().stripDialect().str() + "(" +
                 join(op.getLoops().template getAsValueRange<StringAttr>(),
                      ", ") +
                 ")";
        })
        .Case<VectorizeOp, UnrollOp, NeverPartitionOp>([](auto op) {
          return formatv("{0}({1})", op->getName().stripDialect(), op.getLoop())
              .str();
        })
        .Case([](AtomicOp) { return "atomic(true)"; })
        .Case([&](ComputeAtOp op) {
          return formatv("compute_at({0}, {1}).store_in(MemoryType::Stack)",
                         getFuncName(op.getConsumer()), op.getLoop())
              .str();
        })
        .Case([](BoundOp op) {
          return formatv("bound({0}, 0, {1})", op.getLoop(), op.getExtent())
              .str();
        })
        .Case<BoundExtentOp, BoundStorageOp>([](auto op) {
          return formatv("{0}({1}, {2})", op->getName().stripDialect(),
                         op.getLoop(), op.getExtent())
              .str();
        });
  }

  /// Chains the directives that follow each other on one stage.
  void printSchedule(ScheduleOp schedule) {
    std::string receiver;
    auto start = [&](const std::string &next) {
      if (next != receiver)
        os << (receiver.empty() ? "" : ";\n") << next;
      receiver = next;
    };
    for (Operation &op : *schedule.getBody()) {
      Value stage = op.getOperand(0);
      if (auto align = dyn_cast<AlignMinOp>(op)) {
        start(formatv("alignMin({0}, {1}, {2})", getFuncName(stage),
                      align.getDimension(), align.getFactor()));
      } else if (auto factor = dyn_cast<RFactorOp>(op)) {
        std::string name = "partial" + std::to_string(names++);
        start(formatv("Func {0} = {1}.rfactor({2}, {3})", name, text[stage],
                      factor.getLoop(), factor.getVar()));
        text[factor.getPure()] = name;
        text[factor.getUpdate()] = name + ".update(0)";
      } else if (!isa<PrefetchPanelOp>(op)) {
        start(isa<ComputeAtOp, BoundOp, BoundExtentOp, BoundStorageOp,
                  ReorderStorageOp>(op)
                  ? getFuncName(stage)
                  : text[stage]);
        os << "\n    ." << printDirective(&op);
      }
    }
    start("");
  }

  KernelOp kernel;
  raw_indented_ostream &os;
  ArrayRef<BlockArgument> inputs;
  SmallVector<std::string> vars;
  llvm::StringSet<> rvars;
  DenseMap<Value, std::string> text;
  unsigned names = 0;
};

} // namespace

void mx::halide::emitCpp(ModuleOp module, raw_ostream &output) {
  output
      << "// Halide pipelines written by mx. Compile them for a target with\n"
         "// strict_float. They follow the arithmetic that they use.\n\n"
      << kPrelude.substr(kPrelude.find("#ifndef"))
      << "\nusing namespace mx_prelude;\n"
         "using Internal::const_false, Internal::const_true, "
         "Internal::make_const;\n";
  raw_indented_ostream os(output);
  for (KernelOp kernel : module.getOps<KernelOp>()) {
    os << '\n';
    KernelPrinter(kernel, os).run();
  }
}

void mx::halide::registerEmitHalideTranslation(
    void (*registerDialects)(DialectRegistry &)) {
  TranslateFromMLIRRegistration registration(
      "emit-halide", "Print Halide kernels as C++",
      [](ModuleOp module, raw_ostream &os) -> LogicalResult {
        if (module.getOps<KernelOp>().empty())
          return emitError(module.getLoc(),
                           "there are no kernels to print; run "
                           "--convert-linalg-to-halide first");
        if (failed(requireSchedules(module)))
          return failure();
        emitCpp(module, os);
        return success();
      },
      registerDialects);
}
