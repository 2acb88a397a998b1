//===- Runner.cpp - Calls from any number of threads ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Native.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>
#include <optional>
#include <thread>

using namespace mx::python;

namespace {
/// A context, with the scratch arrays of a call so that it allocates none.
struct Slot {
  Slot(const mx_model &model, int32_t threads)
      : inputs(model.input_count), outputs(model.output_count),
        owners(model.input_count), results(model.output_count),
        storage(model.output_count) {
    if (mx_status status = mx_create_context(&model, threads, &context))
      raise(status, mx_get_status_name(status));
  }
  Slot(const Slot &) = delete;
  ~Slot() { mx_destroy_context(context); }

  void check(mx_status status) const {
    if (status != MX_OK)
      raise(status, mx_get_error(context));
  }

  mx_context *context = nullptr;
  std::vector<mx_tensor> inputs, outputs;
  std::vector<nb::object> owners, results;
  std::vector<Storage> storage;
};

/// Keeps a fork and the calls that change state apart, so that a child finds
/// each state whole and no turn taken. The counts are guarded by the GIL.
class ForkGuard {
public:
  ForkGuard() {
    while (forks > 0 && own == 0)
      pause();
    ++all;
    ++own;
  }
  ForkGuard(const ForkGuard &) = delete;
  ~ForkGuard() {
    --all;
    --own;
  }

  static void registerHooks() {
    auto before = [] {
      ++forks;
      while (all > own)
        pause();
    };
    nb::module_::import_("os").attr("register_at_fork")(
        nb::arg("before") = nb::cpp_function(before),
        nb::arg("after_in_parent") = nb::cpp_function([] { --forks; }),
        nb::arg("after_in_child") = nb::cpp_function([] { forks = 0; }));
  }

private:
  static void pause() {
    nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }

  static inline int forks = 0, all = 0;
  static inline thread_local int own = 0;
};

/// Runs a library's model. Calls that overlap each get a context of their own,
/// unless the model has resident state: then they take turns on one.
class Runner {
public:
  Runner(std::shared_ptr<Library> loaded, int32_t threads)
      : library(std::move(loaded)), model(*library->model), threads(threads) {
    idle.push_back(std::make_unique<Slot>(model, threads));
  }

  /// Writes each output to the array that `places` has for its name, where it
  /// can do so directly. `stop` is an array of one int32, as a stop flag.
  nb::list run(nb::handle names, nb::handle feed, nb::handle places,
               nb::handle stop);
  nb::list flush(nb::handle feed);
  nb::list runStreams(const std::vector<Runner *> &streams, nb::handle names,
                      nb::handle feed);
  void resetState();
  void setSeed(uint64_t seed);
  nb::object getState(size_t index);
  void setState(size_t index, nb::handle value);

private:
  class Lease;

  /// Returns the positions of the named outputs, or none for all of them.
  std::vector<size_t> findOutputs(nb::handle names) const;
  void lendOutputs(const Lease &slot, const nb::dict &places) const;
  nb::list copyOutputs(const Lease &slot,
                       const std::vector<size_t> &wanted) const;

  std::shared_ptr<Library> library;
  const mx_model &model;
  int32_t threads;
  /// Guarded by the GIL.
  std::vector<std::unique_ptr<Slot>> idle;
  std::mutex turn;
};

/// The sole use of a slot. It begins and ends with the GIL held.
class Runner::Lease {
public:
  explicit Lease(Runner &runner)
      : runner(runner), turn(runner.turn, std::defer_lock) {
    if (runner.model.state_count > 0)
      guard.emplace();
    if (guard && !turn.try_lock()) {
      // Whoever has the turn needs the GIL to finish.
      nb::gil_scoped_release released;
      turn.lock();
    }
    if (runner.idle.empty())
      runner.idle.push_back(
          std::make_unique<Slot>(runner.model, runner.threads));
    slot = std::move(runner.idle.back());
    runner.idle.pop_back();
  }

  ~Lease() {
    for (size_t i = 0; i < slot->inputs.size(); ++i) {
      slot->inputs[i] = {};
      slot->owners[i].reset();
    }
    for (size_t i = 0; i < slot->outputs.size(); ++i) {
      slot->storage[i] = {};
      slot->results[i].reset();
    }
    runner.idle.push_back(std::move(slot));
  }

  Slot *operator->() const { return slot.get(); }

private:
  Runner &runner;
  std::optional<ForkGuard> guard;
  std::unique_lock<std::mutex> turn;
  std::unique_ptr<Slot> slot;
};
} // namespace

static void *allocateOutput(void *storage, size_t index,
                            const mx_tensor *output, size_t bytes) {
  return static_cast<Storage *>(storage)[index].allocate(*output, bytes);
}

std::vector<size_t> Runner::findOutputs(nb::handle names) const {
  std::vector<size_t> wanted;
  if (nb::isinstance<nb::str>(names))
    raise(MX_INVALID_ARGUMENT, "output_names must be a list of names, or None");
  if (!names.is_none())
    for (nb::handle name : names)
      wanted.push_back(library->findOutput(name));
  return wanted;
}

void Runner::lendOutputs(const Lease &slot, const nb::dict &places) const {
  std::vector<std::span<char>> taken;
  for (const nb::object &input : slot->owners)
    if (input.is_valid())
      taken.push_back(getBytes(input));
  for (auto [name, array] : places) {
    size_t index = library->findOutput(name);
    std::span<char> bytes =
        slot->storage[index].lend(array, model.outputs[index].type);
    if (std::ranges::any_of(taken, [&](std::span<char> other) {
          return bytes.data() < other.data() + other.size() &&
                 other.data() < bytes.data() + bytes.size();
        }))
      slot->storage[index] = {};
    taken.push_back(bytes);
  }
}

nb::list Runner::run(nb::handle names, nb::handle feed, nb::handle places,
                     nb::handle stop) {
  // A wrong name must be found before the call moves the state on.
  std::vector<size_t> wanted = findOutputs(names);
  Lease slot(*this);
  library->viewInputs(feed, slot->inputs.data(), slot->owners.data());
  if (!places.is_none())
    lendOutputs(slot, nb::cast<nb::dict>(places));
  // A library of version 1 runs to its end.
  if (!stop.is_none())
    mx_set_stop_flag(slot->context,
                     reinterpret_cast<int32_t *>(getBytes(stop).data()));
  mx_status status;
  {
    nb::gil_scoped_release released;
    status = mx_run_into(slot->context, slot->inputs.data(), model.input_count,
                         slot->outputs.data(), model.output_count,
                         allocateOutput, slot->storage.data());
  }
  if (!stop.is_none())
    mx_set_stop_flag(slot->context, nullptr);
  slot->check(status);

  size_t count = wanted.empty() ? model.output_count : wanted.size();
  nb::list results;
  for (size_t i = 0; i < count; ++i) {
    size_t index = wanted.empty() ? i : wanted[i];
    if (!slot->results[index].is_valid())
      slot->results[index] = slot->storage[index].wrap(slot->outputs[index]);
    results.append(slot->results[index]);
  }
  return results;
}

nb::list Runner::copyOutputs(const Lease &slot,
                             const std::vector<size_t> &wanted) const {
  size_t count = wanted.empty() ? model.output_count : wanted.size();
  nb::list results;
  for (size_t i = 0; i < count; ++i)
    results.append(copyToArray(slot->outputs[wanted.empty() ? i : wanted[i]]));
  return results;
}

nb::list Runner::flush(nb::handle feed) {
  Lease slot(*this);
  library->viewInputs(feed, slot->inputs.data(), slot->owners.data());
  mx_status status;
  {
    nb::gil_scoped_release released;
    status = mx_flush(slot->context, slot->inputs.data(), model.input_count,
                      slot->outputs.data(), model.output_count);
  }
  slot->check(status);
  return copyOutputs(slot, {});
}

nb::list Runner::runStreams(const std::vector<Runner *> &streams,
                            nb::handle names, nb::handle feed) {
  std::vector<size_t> wanted = findOutputs(names);
  // Calls that share streams take their turns in one order.
  std::vector<Runner *> involved = streams;
  involved.push_back(this);
  std::ranges::sort(involved);
  involved.erase(std::ranges::unique(involved).begin(), involved.end());
  if (!involved.front())
    throw nb::type_error("a stream is None");
  std::deque<Lease> leases;
  for (Runner *runner : involved)
    leases.emplace_back(*runner);
  auto getLease = [&](Runner *runner) -> const Lease & {
    return leases[std::ranges::lower_bound(involved, runner) -
                  involved.begin()];
  };
  std::vector<mx_context *> contexts;
  contexts.reserve(streams.size());
  for (Runner *stream : streams)
    contexts.push_back(getLease(stream)->context);

  const Lease &slot = getLease(this);
  library->viewInputs(feed, slot->inputs.data(), slot->owners.data());
  mx_status status;
  {
    nb::gil_scoped_release released;
    status = mx_run_streams(slot->context, contexts.data(), contexts.size(),
                            slot->inputs.data(), model.input_count,
                            slot->outputs.data(), model.output_count);
  }
  slot->check(status);
  return copyOutputs(slot, wanted);
}

void Runner::resetState() { mx_reset_state(Lease(*this)->context); }

void Runner::setSeed(uint64_t seed) {
  Lease slot(*this);
  slot->check(mx_set_seed(slot->context, seed));
}

nb::object Runner::getState(size_t index) {
  Lease slot(*this);
  mx_tensor state;
  slot->check(mx_get_state(slot->context, index, &state));
  return state.type == MX_NONE ? nb::none() : copyToArray(state);
}

void Runner::setState(size_t index, nb::handle value) {
  if (index >= model.state_count)
    throw nb::index_error();
  mx_tensor state;
  nb::object owner = viewArray(value, model.states[index], state);
  Lease slot(*this);
  slot->check(mx_set_state(slot->context, index, &state));
}

void mx::python::bindRunner(nb::module_ &module) {
  ForkGuard::registerHooks();
  nb::class_<Runner>(module, "Runner")
      .def(nb::init<std::shared_ptr<Library>, int32_t>())
      .def("run", &Runner::run, nb::arg().none(), nb::arg().none(),
           nb::arg("places") = nb::none(), nb::arg("stop") = nb::none())
      .def("flush", &Runner::flush)
      .def("run_streams", &Runner::runStreams, nb::arg(), nb::arg().none(),
           nb::arg().none())
      .def("reset_state", &Runner::resetState)
      .def("set_seed", &Runner::setSeed)
      .def("get_state", &Runner::getState)
      .def("set_state", &Runner::setState);
}
