//===- Lower.cpp - From a pipeline to statements --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Lowering is half of the time that a model takes to compile, and Halide's own
// sequence spends half of that on what no kernel has: checks of buffers,
// tracing, sliding windows, asynchronous stages and devices. This one runs the
// rest.
//
//===----------------------------------------------------------------------===//

#include "Lower.h"

using namespace Halide;
using namespace Halide::Internal;

/// Has `body` take the sizes and strides of buffers from their constraints. The
/// outputs of a tuple all have the ranges of the first.
static Stmt applyConstraints(const Stmt &body,
                             const std::vector<Parameter> &inputs,
                             const std::vector<Parameter> &outputs) {
  std::map<std::string, Expr> values;
  auto constrain = [&](const std::string &name, const Expr &value) {
    if (value.defined())
      values[name] = value;
  };
  auto constrainAll = [&](const Parameter &buffer, const Parameter &leader) {
    for (int dim = 0; dim < buffer.dimensions(); ++dim) {
      auto getName = [&](const Parameter &of, const char *field) {
        return of.name() + "." + field + "." + std::to_string(dim);
      };
      constrain(getName(buffer, "stride"), buffer.stride_constraint(dim));
      for (auto [field, value] : {std::pair("min", leader.min_constraint(dim)),
                                  {"extent", leader.extent_constraint(dim)}})
        constrain(
            getName(buffer, field),
            value.defined() || buffer.same_as(leader)
                ? value
                : Variable::make(Int(32), getName(leader, field), leader));
    }
  };
  for (const Parameter &input : inputs)
    constrainAll(input, input);
  for (const Parameter &output : outputs)
    constrainAll(output, outputs.front());
  return substitute(values, body);
}

namespace {
/// Removes the marks that are left for passes which do not run.
class MarkRemover final : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const Evaluate *op) override {
    return Call::as_intrinsic(op->value, {Call::add_image_checks_marker,
                                          Call::skip_stages_marker})
               ? Evaluate::make(0)
               : op;
  }
};
} // namespace

/// Builds the loops of `output`, over flat buffers.
static Stmt buildLoops(const Function &output,
                       std::map<std::string, Function> &funcs,
                       const std::vector<Parameter> &inputs,
                       const Target &target) {
  auto [order, groups] = realization_order({output}, funcs);
  bool isMemoized = false;
  Stmt s = schedule_functions({output}, groups, funcs, target, isMemoized);
  FuncValueBounds bounds = compute_function_value_bounds(order, funcs);
  s = bounds_inference(s, {output}, order, groups, funcs, bounds, target);
  s = MarkRemover().mutate(s);
  s = simplify(uniquify_variable_names(s), /*remove_dead_code=*/false);
  s = allocation_bounds_inference(simplify_correlated_differences(s), funcs,
                                  bounds);
  s = split_tuples(lower_safe_promises(s), funcs);
  s = bound_small_allocations(simplify_correlated_differences(s));
  s = storage_flattening(s, {output}, funcs, target);
  s = applyConstraints(s, inputs, output.output_buffers());
  s = unpack_buffers(add_atomic_mutex(s, {output}));
  return unify_duplicate_lets(simplify(s));
}

/// Most of Halide's time is spent simplifying, so that waits for a change.
static Stmt simplifyIfChanged(const Stmt &before, const Stmt &after) {
  return after.same_as(before) ? after : simplify(after);
}

/// Unrolls and vectorises loops, and tidies the result.
static Stmt expandLoops(Stmt s, const std::map<std::string, Function> &funcs,
                        const Target &target) {
  s = bound_constant_extent_loops(simplify_correlated_differences(s));
  s = simplify(vectorize_loops(unroll_loops(s), funcs));
  s = simplifyIfChanged(s, rewrite_interleavings(s));
  s = simplifyIfChanged(s, partition_loops(s));
  s = rebase_loops_to_zero(trim_no_ops(stage_strided_loads(s)));
  s = inject_early_frees(hoist_loop_invariant_if_statements(s));
  s = bound_small_allocations(simplify_correlated_differences(s));
  s = lower_unsafe_promises(common_subexpression_elimination(s), target);
  s = simplify(remove_dead_allocations(flatten_nested_ramps(s)));
  s = hoist_loop_invariant_if_statements(hoist_loop_invariant_values(s));
  return strip_asserts(find_intrinsics(s));
}

Module mlir::mx::halide::lower(Pipeline &pipeline,
                               std::vector<Argument> arguments,
                               const std::vector<Parameter> &inputs,
                               const std::string &name, const Target &target) {
  Func output = pipeline.outputs().front().compute_root().store_root();
  std::map<std::string, Function> funcs =
      build_environment({output.function()});
  Module module(name, target);
  module.set_any_strict_float(strictify_float(funcs, target));
  for (auto &[_, func] : funcs)
    func.lock_loop_levels();

  Stmt body = expandLoops(buildLoops(output.function(), funcs, inputs, target),
                          funcs, target);
  for (const CustomLoweringPass &custom : pipeline.custom_lowering_passes())
    body = custom.pass->mutate(body);

  for (const Parameter &buffer : output.function().output_buffers())
    arguments.emplace_back(buffer.name(), Argument::OutputBuffer, buffer.type(),
                           buffer.dimensions(), ArgumentEstimates());
  module.append(LoweredFunc(name, arguments, body, LinkageType::External));
  return module;
}
