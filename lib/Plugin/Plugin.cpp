//===- Plugin.cpp - Extending mx from outside its tree --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Plugin/Plugin.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
namespace cl = llvm::cl;

llvm::Error mx::loadPlugin(StringRef path, DialectRegistry &registry) {
  // The system would look for a bare name everywhere but here.
  llvm::Expected<DialectPlugin> plugin =
      DialectPlugin::load((path.contains('/') ? "" : "./") + path.str());
  if (!plugin)
    return plugin.takeError();
  StringRef version = plugin->getPluginVersion();
  if (version.consume_front("mx ") && version != MX_VERSION)
    return llvm::createStringError("plugin '" + path + "' was built for mx " +
                                   version + ", but this is " MX_VERSION);
  plugin->registerDialectRegistryCallbacks(registry);
  return llvm::Error::success();
}

LogicalResult mx::loadPluginsFromCommandLine(int argc, char **argv,
                                             DialectRegistry &registry) {
  static cl::OptionCategory category("Extensions");
  static cl::list<std::string> flag("plugin", cl::value_desc("file.so"),
                                    cl::desc("Load a plugin"),
                                    cl::cat(category));
  for (int index = 1; index < argc; ++index) {
    StringRef path = argv[index];
    if (!path.consume_front("--plugin") && !path.consume_front("-plugin"))
      continue;
    if (path.empty() && index + 1 < argc)
      path = argv[++index];
    else if (!path.consume_front("="))
      continue;
    if (llvm::Error error = loadPlugin(path, registry)) {
      llvm::WithColor::error(llvm::errs(), llvm::sys::path::filename(argv[0]))
          << llvm::toString(std::move(error)) << '\n';
      return failure();
    }
  }
  return success();
}
