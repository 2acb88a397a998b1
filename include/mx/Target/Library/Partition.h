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
translatePartition(ModuleOp module, const dataflow::LoadedDevice &device,
                   const ModelInfo &info, const Processor &processor,
                   bool profile, llvm::LLVMContext &context,
                   StepCompiler compile);

/// If `code` calls the device's runtime, merges what it needs of that into its
/// `object`, in which only `exports` stay global, and adds the paths of the
/// runtime's shared libraries to `libraries`.
llvm::Error linkDeviceRuntime(const llvm::Module &code,
                              const dataflow::LoadedDevice &device,
                              ArrayRef<std::string> exports,
                              SmallString<0> &object,
                              SmallVectorImpl<std::string> &libraries);

} // namespace mlir::mx

#endif // MX_TARGET_LIBRARY_PARTITION_H
