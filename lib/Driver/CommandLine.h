//===- CommandLine.h - The flags of a compilation ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_DRIVER_COMMANDLINE_H
#define MX_LIB_DRIVER_COMMANDLINE_H

#include "mx/Driver/Options.h"
#include "mx/Precision/Passes.h"
#include "llvm/Support/CommandLine.h"

namespace mlir::mx {

/// Registers a flag for each member of `CompileOptions`. Only one may exist.
struct CompileFlags {
  /// Returns the options that the parsed flags stand for.
  llvm::Expected<CompileOptions> getOptions() const;
  llvm::Error readPrecisions(CompileOptions &options) const;

  static constexpr auto kAutomatic = Precision(-1);

  using Description = llvm::cl::desc;
  using Value = llvm::cl::value_desc;

  /// The flags that mean nothing for a model that is already compiled.
  llvm::cl::OptionCategory category{"Compilation options"};
  llvm::cl::cat compiling{category};

  llvm::cl::list<std::string> shapes{
      "shape", Value("NAME=1x576"), compiling,
      Description("Fix an input's shape; ? leaves a dimension dynamic")};
  llvm::cl::list<std::string> constants{
      "const", Value("NAME=16000"), compiling,
      Description("Turn an input into a constant")};
  llvm::cl::list<std::string> states{
      "state", Value("OUT=IN"), compiling,
      Description("Keep output OUT inside the model, as the next call's IN")};
  llvm::cl::list<std::string> streams{
      "stream", Value("NAME:AXIS=CHUNK"), compiling,
      Description("Take an input's time axis in chunks of this many frames")};
  llvm::cl::opt<bool> batchStreams{
      "batch-streams", compiling,
      Description("Let one call advance many streams")};
  llvm::cl::list<std::string> overridable{
      "overridable", Value("NAME"), compiling,
      Description("Let a call override an initializer")};
  llvm::cl::opt<DerivativeMode> mode{
      "mode", llvm::cl::init(DerivativeMode::Primal), compiling,
      Description("What to compute"),
      llvm::cl::values(
          clEnumValN(DerivativeMode::Primal, "primal", "The outputs (default)"),
          clEnumValN(DerivativeMode::Tangent, "tangent",
                     "Also d_<output>, given d_<wrt>"),
          clEnumValN(DerivativeMode::Adjoint, "adjoint",
                     "Also d_<wrt>, given d_<output>"),
          clEnumValN(DerivativeMode::Forward, "forward",
                     "The first half of the adjoint"),
          clEnumValN(DerivativeMode::Backward, "backward",
                     "The second half of the adjoint"))};
  llvm::cl::list<std::string> wrt{
      "wrt", Value("A,B"), llvm::cl::CommaSeparated, compiling,
      Description("The inputs and weights to differentiate by, with * and ? "
                  "as wildcards; all floating-point inputs by default")};
  llvm::cl::opt<bool> checkpoint{
      "checkpoint", compiling,
      Description("Make an adjoint repeat its loops, and store far less")};
  llvm::cl::opt<std::string> device{
      "device", Value("NAME|FILE.json"), compiling,
      Description("Offload what this device supports")};
  llvm::cl::opt<std::string> deviceGraph{
      "device-graph", Value("file.dot"), compiling,
      Description("Draw what runs where, for Graphviz")};
  llvm::cl::list<std::string> patternFiles{
      "patterns", Value("file.pdll"), compiling,
      Description("Apply a file's rewrite patterns")};
  llvm::cl::opt<std::string> target{
      "target", Value("processor"), compiling,
      Description(
          "host, sse2, avx2, avx-vnni, avx512, avx512-vnni, avx512-bf16, neon, "
          "neon-dot, "
          "several of those with commas, wasm32, cortex-m4, cortex-m7 or "
          "cortex-m33; $MX_TARGET by default, or else the file's own, or "
          "host")};
  llvm::cl::opt<Backend> backend{
      "backend", llvm::cl::init(Backend::Halide), compiling,
      Description("How to generate code"),
      llvm::cl::values(
          clEnumValN(Backend::Halide, "halide", "Optimised kernels (default)"),
          clEnumValN(Backend::Loops, "loops", "The plain reference path"))};
  llvm::cl::opt<Intermediates> intermediates{
      "intermediates", llvm::cl::init(Intermediates::Tile), compiling,
      Description("Where the values between ops are computed"),
      getIntermediatesValues()};
  llvm::cl::opt<unsigned> tileRows{
      "tile-rows", Value("N"), compiling,
      Description("The height of register tiles, instead of the cost model's")};
  llvm::cl::opt<unsigned> chunkRows{
      "chunk-rows", Value("N"), llvm::cl::init(LoweringOptions().chunkRows),
      compiling,
      Description("The rows of input to project at once; 0 hoists nothing")};
  llvm::cl::opt<unsigned> stripWidth{
      "strip-width", Value("N"), compiling,
      Description("The width of strips, instead of the cost model's; 0 forms "
                  "none")};
  llvm::cl::opt<bool> noWinograd{
      "no-winograd", compiling,
      Description("Compute every convolution as its plain sum of products")};
  llvm::cl::opt<Precision> precision{
      "precision",
      llvm::cl::init(Precision::F32),
      compiling,
      Description("Trade accuracy for speed"),
      getPrecisionValues(),
      llvm::cl::values(clEnumValN(
          kAutomatic, "auto", "The fastest mix that keeps to --max-error"))};
  llvm::cl::opt<std::string> calibration{
      "calibration", Value("DIR"), compiling,
      Description("A stream of samples, in DIR/test_data_set_K/input_J.pb")};
  llvm::cl::opt<std::string> maxError{
      "max-error", Value("E|P%"), compiling,
      Description("How far an output may move on the samples")};
  llvm::cl::list<std::string> nodePrecisions{
      "node-precision", Value("NODE=P"), compiling,
      Description(
          "Give nodes a precision of their own, with * and ? as wildcards")};
  llvm::cl::list<std::string> keptNodes{
      "keep-f32", Value("NODE"), compiling,
      Description("Exempt nodes from --precision, with * and ? as wildcards")};
};

} // namespace mlir::mx

#endif // MX_LIB_DRIVER_COMMANDLINE_H
