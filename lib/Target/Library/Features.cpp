//===- Features.cpp - How a library checks its processor ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Features.h"

#include "llvm/TargetParser/Triple.h"

using namespace mlir;
using namespace mlir::mx;
using enum mxrt::FeatureWord;

namespace {
struct Feature {
  StringLiteral name;
  mxrt::FeatureWord word;
  uint64_t bits;
};
} // namespace

/// A feature has a second row if the system must save registers for it.
static constexpr Feature kX86Features[] = {
    {"64bit", Cpuid1Ecx, 0},
    {"cmov", Cpuid1Ecx, 0},
    {"cx8", Cpuid1Ecx, 0},
    {"sse", Cpuid1Ecx, 0},
    {"sse2", Cpuid1Ecx, 0},
    {"sse3", Cpuid1Ecx, 1 << 0},
    {"ssse3", Cpuid1Ecx, 1 << 9},
    {"fma", Cpuid1Ecx, 1 << 12},
    {"cx16", Cpuid1Ecx, 1 << 13},
    {"sse4.1", Cpuid1Ecx, 1 << 19},
    {"sse4.2", Cpuid1Ecx, 1 << 20},
    {"movbe", Cpuid1Ecx, 1 << 22},
    {"popcnt", Cpuid1Ecx, 1 << 23},
    {"avx", Cpuid1Ecx, 1 << 28},
    {"avx", Xcr0, 0x06},
    {"f16c", Cpuid1Ecx, 1 << 29},
    {"bmi", Cpuid7Ebx, 1 << 3},
    {"avx2", Cpuid7Ebx, 1 << 5},
    {"avx2", Xcr0, 0x06},
    {"bmi2", Cpuid7Ebx, 1 << 8},
    {"avx512f", Cpuid7Ebx, 1 << 16},
    {"avx512f", Xcr0, 0xe6},
    {"avx512dq", Cpuid7Ebx, 1 << 17},
    {"avx512ifma", Cpuid7Ebx, 1 << 21},
    {"avx512cd", Cpuid7Ebx, 1 << 28},
    {"avx512bw", Cpuid7Ebx, 1 << 30},
    {"avx512vl", Cpuid7Ebx, 1u << 31},
    {"avx512vbmi", Cpuid7Ecx, 1 << 1},
    {"avx512vbmi2", Cpuid7Ecx, 1 << 6},
    {"gfni", Cpuid7Ecx, 1 << 8},
    {"avx512vnni", Cpuid7Ecx, 1 << 11},
    {"avx512bitalg", Cpuid7Ecx, 1 << 12},
    {"avx512vpopcntdq", Cpuid7Ecx, 1 << 14},
    {"avx512fp16", Cpuid7Edx, 1 << 23},
    {"avxvnni", Cpuid7Sub1Eax, 1 << 4},
    {"avx512bf16", Cpuid7Sub1Eax, 1 << 5},
    {"lzcnt", CpuidExtendedEcx, 1 << 5},
};

static constexpr Feature kArmFeatures[] = {
    {"fp-armv8", ArmHwcap, 1 << 0}, {"neon", ArmHwcap, 1 << 1},
    {"fullfp16", ArmHwcap, 3 << 9}, {"dotprod", ArmHwcap, 1 << 20},
    {"i8mm", ArmHwcap2, 1 << 13},   {"bf16", ArmHwcap2, 1 << 14},
};

llvm::Expected<FeatureWords> mx::getFeatureWords(const Processor &processor) {
  ArrayRef<Feature> table = kX86Features;
  if (llvm::Triple(processor.triple).isAArch64())
    table = kArmFeatures;
  FeatureWords words = {};
  // A microcontroller is known beforehand, and a module is validated.
  if (!llvm::Triple(processor.triple).isArch64Bit())
    return words;
  for (const std::string &name : processor.features) {
    auto rows = llvm::make_filter_range(
        table, [&](const Feature &row) { return row.name == name; });
    if (rows.empty())
      return llvm::createStringError("a library cannot check for '" + name +
                                     "' at run time");
    for (const Feature &row : rows)
      words[row.word] |= row.bits;
  }
  return words;
}
