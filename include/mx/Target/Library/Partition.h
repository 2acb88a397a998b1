//===- Partition.h - The code of a partitioned model ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TARGET_LIBRARY_PARTITION_H
#define MX_TARGET_LIBRARY_PARTITION_H

#include "mx/Dataflow/CodeGenerator.h"
#include "mx/Target/Library/Library.h"

namespace mlir::mx {

/// Takes a module of linalg on tensors all the way to LLVM IR, or to null.
using StepCompiler = function_ref<std::unique_ptr<llvm::Module>(ModuleOp)>;

/// Compiles each step of a partitioned module, and joins them by the tables of
/// the dispatcher. Like an ordinary model's code, the result is ready for
/// `addProgram`. Returns null after a diagnostic.
std::unique_ptr<llvm::Module>
translatePartition(ModuleOp module, const dataflow::Device &device,
                   const ModelInfo &info, const Processor &processor,
                   bool profile, llvm::LLVMContext &context,
                   StepCompiler compile);

/// Returns one object of `object` and what it needs of a device's runtime. Only
/// `exports` are global in it.
llvm::Expected<SmallString<0>>
mergeDeviceRuntime(StringRef object, const dataflow::Device &device,
                   const dataflow::DeviceRuntime &runtime,
                   ArrayRef<std::string> exports);

/// Returns the paths of the shared libraries that `runtime` needs.
llvm::Expected<SmallVector<std::string>>
findDeviceLibraries(const dataflow::DeviceRuntime &runtime);

} // namespace mlir::mx

#endif // MX_TARGET_LIBRARY_PARTITION_H
