//===- DeviceLinker.cpp - Linking with a device's runtime -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Support/Files.h"
#include "mx/Target/Library/Partition.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>
#include <link.h>

using namespace mlir;
using namespace mlir::mx;

static llvm::Expected<SmallString<0>>
mergeRuntime(StringRef object, const dataflow::Device &device,
             const dataflow::DeviceRuntime &runtime,
             ArrayRef<std::string> exports) {
  llvm::Expected<TemporaryDirectory> directory = TemporaryDirectory::create();
  if (!directory)
    return directory.takeError();
  std::string model = directory->getPath("model.o");
  std::string merged = directory->getPath("merged.o");
  SmallString<128> archive(runtime.archive);
  llvm::sys::path::make_absolute(llvm::sys::path::parent_path(device.plugin),
                                 archive);
  if (llvm::Error error = writeFiles({{model, object}}))
    return error;
  // Without groups or global names, two models' copies cannot meet.
  if (llvm::Error error = runLlvmTool(
          "lld", {"-flavor", "gnu", "-r", "--force-group-allocation",
                  "--strip-debug", model, archive, "-o", merged}))
    return error;
  SmallVector<StringRef> arguments = {merged};
  for (StringRef name : exports)
    arguments.append({"--keep-global-symbol", name});
  if (llvm::Error error = runLlvmTool("llvm-objcopy", arguments))
    return error;

  auto contents = readFile(merged);
  if (!contents)
    return contents.takeError();
  return SmallString<0>((*contents)->getBuffer());
}

llvm::Error mx::linkDeviceRuntime(const llvm::Module &code,
                                  const dataflow::LoadedDevice &device,
                                  ArrayRef<std::string> exports,
                                  SmallString<0> &object,
                                  SmallVectorImpl<std::string> &libraries) {
  if (!device.generator)
    return llvm::Error::success();
  dataflow::DeviceRuntime runtime = device.generator->getRuntime();
  if (!code.getNamedValue(runtime.table))
    return llvm::Error::success();
  for (const std::string &name : runtime.libraries) {
    // The loader knows where a library is, even without development files.
    void *handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    link_map *map = nullptr;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0)
      return llvm::createStringError("the device needs " + name + ": " +
                                     dlerror());
    libraries.push_back(map->l_name);
    dlclose(handle);
  }
  return mergeRuntime(object, device.device, runtime, exports).moveInto(object);
}
