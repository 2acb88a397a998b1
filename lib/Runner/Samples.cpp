//===- Samples.cpp - A stream of inputs, and its errors -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runner/Samples.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <map>

using namespace mlir;
using namespace mlir::mx;
using llvm::createStringError;
using llvm::Error;
namespace fs = llvm::sys::fs;

llvm::Expected<std::vector<std::string>> Samples::list(StringRef folder) {
  std::map<size_t, std::string> folders;
  std::error_code code;
  for (fs::directory_iterator entry(folder, code), end; !code && entry != end;
       entry.increment(code)) {
    StringRef name = llvm::sys::path::filename(entry->path());
    size_t position;
    if (!name.consume_front_insensitive("test_data_set_") ||
        name.getAsInteger(10, position))
      continue;
    if (!folders.try_emplace(position, entry->path()).second)
      return createStringError("'" + folders[position] + "' and '" +
                               entry->path() + "' are the same sample");
  }
  if (code)
    return llvm::createFileError(folder, code);
  auto paths = llvm::make_second_range(folders);
  return std::vector<std::string>(paths.begin(), paths.end());
}

Error Samples::read(StringRef folder, MLIRContext *context) {
  std::vector<std::string> paths;
  if (Error error = list(folder).moveInto(paths))
    return error;
  if (paths.empty())
    paths.push_back(folder.str());
  for (const std::string &path : paths) {
    if (Error error =
            readFeeds(path, {}, context).moveInto(calls.emplace_back()))
      return error;
    if (calls.back().empty())
      return createStringError("'" + path +
                               "' has no sample: expected input_0.pb or "
                               "input_0.npy, or those in test_data_set_K");
  }
  return Error::success();
}

/// Returns whether the session's inputs are less than a chunk.
static bool isShort(const Session &session) {
  const mx_model &model = session.getModel();
  return llvm::any_of(llvm::enumerate(session.getInputs()), [&](auto input) {
    auto [index, tensor] = input;
    const mx_timeline *time = mx_get_input_timeline(&model, index);
    return time && time->axis < tensor.rank &&
           tensor.shape[time->axis] < model.inputs[index].shape[time->axis];
  });
}

Error Samples::play(Session &session, function_ref<bool()> goesOn) const {
  const mx_model &model = session.getModel();
  mx_reset_state(session.getContext());
  if (Error error = session.setSeed(0))
    return error;
  for (auto [index, feeds] : llvm::enumerate(calls)) {
    Error error = session.bind(feeds, order, /*keepsState=*/index > 0);
    bool ends = !error && index + 1 == calls.size() && isShort(session);
    if (error || (error = ends ? session.flush(true) : session.run())) {
      if (feeds.empty() || calls.size() == 1)
        return error;
      return llvm::createFileError(
          llvm::sys::path::parent_path(feeds.front().path), std::move(error));
    }
    if (!goesOn() || ends)
      return Error::success();
  }
  if (llvm::none_of(llvm::seq(model.input_count), [&](size_t index) {
        return mx_get_input_timeline(&model, index);
      }))
    return Error::success();
  if (Error error = session.flush(/*hasFrames=*/false))
    return error;
  goesOn();
  return Error::success();
}

void Deviation::add(const mx_tensor &reduced, const mx_tensor &exact) {
  if (getShape(reduced) != getShape(exact)) {
    greatest = errorSquares = INFINITY;
    return;
  }
  for (size_t index : llvm::seq(mx_count_elements(&exact))) {
    double a = getElement(reduced, index), b = getElement(exact, index);
    if (std::isfinite(b))
      exactSquares += b * b;
    if (a == b || (std::isnan(a) && std::isnan(b)))
      continue;
    double error = std::isnan(a - b) ? INFINITY : std::abs(a - b);
    greatest = std::max(greatest, error);
    errorSquares += error * error;
  }
}

Error Recording::record(Session &session, const Samples &samples) {
  Error failure = Error::success();
  Error played = samples.play(session, [&] {
    for (const mx_tensor &output : session.getOutputs()) {
      llvm::Expected<Array> copy =
          Array::allocate(output.type, getShape(output));
      if (!copy) {
        failure = llvm::joinErrors(std::move(failure), copy.takeError());
        return false;
      }
      std::copy_n(static_cast<const char *>(output.data),
                  copy->getBytes().size(), copy->getBytes().begin());
      outputs.push_back(std::move(*copy));
    }
    return true;
  });
  return llvm::joinErrors(std::move(played), std::move(failure));
}

llvm::Expected<SmallVector<Deviation>>
Recording::compare(Session &session, const Samples &samples,
                   double limit) const {
  SmallVector<Deviation> deviations(session.getModel().output_count);
  auto next = outputs.begin();
  if (Error error = samples.play(session, [&] {
        bool isWithin = true;
        for (auto [deviation, output] :
             llvm::zip_equal(deviations, session.getOutputs())) {
          deviation.add(output, next++->getView());
          isWithin &= deviation.greatest <= limit;
        }
        return isWithin;
      }))
    return error;
  return deviations;
}
