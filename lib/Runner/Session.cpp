//===- Session.cpp - A compiled model in this process ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runner/Session.h"

#include "mx/Support/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::mx;
using llvm::createStringError;

llvm::Expected<const mx_model *> mx::loadLibrary(StringRef path) {
  // The system's loader crashes on a truncated file, and says that one for
  // another architecture does not exist.
  auto object = llvm::object::ObjectFile::createObjectFile(path);
  if (!object)
    return createStringError("'" + path + "' is truncated or damaged: " +
                             llvm::toString(object.takeError()));
  llvm::Triple::ArchType arch = object->getBinary()->getArch();
  if (arch != llvm::Triple(llvm::sys::getProcessTriple()).getArch())
    return createStringError("'" + path + "' is compiled for " +
                             llvm::Triple::getArchTypeName(arch) +
                             ", which this processor is not");

  std::string located = (path.contains('/') ? "" : "./") + path.str();
  void *library = dlopen(located.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return createStringError(dlerror());
  auto entry = reinterpret_cast<mx_entry>(dlsym(library, MX_ENTRY_NAME));
  if (!entry)
    return createStringError("'" + path + "' is not a model that mx compiled");
  if (entry()->version > MX_INTERFACE_VERSION)
    return createStringError("'" + path + "' has interface version " +
                             Twine(entry()->version) +
                             ", but this mx knows only " +
                             Twine(MX_INTERFACE_VERSION) + "; use a newer mx");
  return entry();
}

llvm::Expected<const mx_model *> mx::loadLibraryFromMemory(StringRef library) {
  llvm::Expected<TemporaryDirectory> directory = TemporaryDirectory::create();
  if (!directory)
    return directory.takeError();
  std::string path = directory->getPath("model.so");
  if (llvm::Error error = writeFiles({{path, library, /*isExecutable=*/true}}))
    return error;
  return loadLibrary(path);
}

Session::Session(mx_context *context)
    : context(context, mx_destroy_context), inputs(getModel().input_count),
      outputs(getModel().output_count) {}

llvm::Expected<Session> Session::create(const mx_model &model,
                                        int32_t threads) {
  mx_context *context;
  mx_status status = mx_create_context(&model, threads, &context);
  if (status == MX_UNSUPPORTED_PROCESSOR)
    return createStringError("%s (%s)", mx_get_status_name(status),
                             model.features);
  if (status != MX_OK)
    return createStringError(mx_get_status_name(status));
  return Session(context);
}

llvm::Error Session::check(mx_status status) const {
  return status == MX_OK ? llvm::Error::success()
                         : createStringError(mx_get_error(context.get()));
}

/// Returns the names of a model's inputs, states and constants, in that order.
static SmallVector<std::string> listNames(const mx_model &model) {
  SmallVector<std::string> names;
  for (const mx_port &port : ArrayRef(model.inputs, model.input_count))
    names.push_back(port.name);
  for (const mx_port &port : ArrayRef(model.states, model.state_count))
    names.push_back(port.name);
  for (mx_property property : ArrayRef(model.properties, model.property_count))
    if (StringRef key = property.key; key.consume_front("constants."))
      names.push_back(key.str());
  return names;
}

llvm::Error Session::bind(ArrayRef<Feed> feeds, ArrayRef<std::string> order,
                          bool keepsState) {
  const mx_model &model = getModel();
  SmallVector<std::string> names = listNames(model), ordered(order);
  for (const std::string &name : names)
    if (!llvm::is_contained(order, name))
      ordered.push_back(name);

  llvm::StringMap<const Feed *> bound;
  for (const Feed &feed : feeds) {
    StringRef name = getInputName(feed, ordered);
    const Feed *previous = std::exchange(bound[name], &feed);
    if (previous && previous->position.has_value() == feed.position.has_value())
      return createStringError("input '" + name + "' is given twice, by '" +
                               previous->path + "' and '" + feed.path + "'");
    size_t index = llvm::find(names, name) - names.begin();
    mx_tensor value = feed.value.getView();
    if (index < model.input_count) {
      inputs[index] = value;
    } else if (index < model.input_count + model.state_count) {
      if (keepsState)
        continue;
      if (llvm::Error error = check(
              mx_set_state(context.get(), index - model.input_count, &value)))
        return error;
    } else if (index == names.size() || !feed.position) {
      return createStringError(llvm::formatv(
          "'{0}': the model has no input {1}; its inputs are: {2}", feed.path,
          feed.position ? Twine(*feed.position).str() : "'" + name.str() + "'",
          llvm::join(ArrayRef(names).take_front(model.input_count), ", ")));
    }
  }
  return llvm::Error::success();
}

llvm::Error Session::setSeed(uint64_t seed) {
  return check(mx_set_seed(context.get(), seed));
}

llvm::Error Session::run(int64_t count) {
  // The benchmark times this loop, in builds without optimisation too.
  mx_context *handle = context.get();
  auto *call = handle->model->functions->run_into;
  mx_tensor *in = inputs.data(), *out = outputs.data();
  size_t inCount = inputs.size(), outCount = outputs.size();
  mx_status status = MX_OK;
  while (count-- && status == MX_OK)
    status = call(handle, in, inCount, out, outCount, nullptr, nullptr);
  return check(status);
}

llvm::Error Session::flush(bool hasFrames) {
  std::vector<mx_tensor> last = inputs;
  for (auto [index, input] : llvm::enumerate(last))
    if (!hasFrames && mx_get_input_timeline(&getModel(), index))
      input = {};
  return check(mx_flush(context.get(), last.data(), last.size(), outputs.data(),
                        outputs.size()));
}
