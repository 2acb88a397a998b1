//===- Program.h - What the compiler tells the runtime ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNTIME_PROGRAM_H
#define MX_RUNTIME_PROGRAM_H

// Like Abi.h, this is private to one library and not versioned.

#include "mx/Runtime/Abi.h"
#include "mx/Runtime/Model.h"

namespace mxrt {

/// The unit and the alignment of all that a context allocates.
inline constexpr size_t kCacheLine = 64;
/// What the compiler assumes of the runtime's records when it sizes an arena.
inline constexpr size_t kMaxContextBytes = 1440, kMaxViewBytes = 72,
                        kMaxBufferBytes = 16;

/// The registers in which a processor announces its instruction sets.
enum FeatureWord {
  Cpuid1Ecx,
  Cpuid7Ebx,
  Cpuid7Ecx,
  Cpuid7Edx,
  Cpuid7Sub1Eax,
  CpuidExtendedEcx,
  Xcr0,
  ArmHwcap,
  ArmHwcap2,
  FeatureWordCount
};

/// Where one size of a fresh state comes from: dimension `value` of an input,
/// or `value` itself if `input` is negative.
struct SizeSource {
  int64_t input;
  int64_t value;
};

/// The words of the clock, which is a state of a model with timelines.
enum ClockWord {
  /// The calls so far.
  ClockCalls,
  /// The same, except that it stops growing once that changes nothing.
  ClockAge,
  /// The runtime sets this for the calls that end a stream.
  ClockHasEnded,
  /// The calls that the end takes, as the first of them tells.
  ClockRounds,
  /// From here on: the length of each input with a timeline, which the runtime
  /// sets at the end, and then the frames that each such output had left.
  ClockLengths
};

/// A model's description, with the part that its callers do not see.
struct Program {
  mx_model model;
  /// `mxrt_main` and `mxrt_slot_count`.
  int32_t (*main)(mxrt_frame *);
  const int64_t *slotCount;
  /// Frees what a context holds on a device. It may be null.
  void (*release)(mxrt_frame *);
  /// For each argument of the entry function, its position among the inputs
  /// followed by the states. Likewise for results and outputs.
  const int64_t *argumentPorts;
  const int64_t *resultPorts;
  /// For each state, the source of each of its sizes.
  const SizeSource *const *stateSizes;
  /// The arguments after the states say whether these ports have been given a
  /// value, and the results after the states are the ranks of these outputs.
  const int64_t *givenPorts;
  size_t givenCount;
  const int64_t *rankedPorts;
  size_t rankedCount;
  /// With timelines: which state is the clock, and the most calls of a flush.
  size_t clock, flushCalls;
  /// The bits that must be set in each `FeatureWord`.
  uint64_t features[FeatureWordCount];
};

} // namespace mxrt

/// Defined by the runtime, for `mx_model::functions`.
extern "C" const mx_functions mxrt_functions;

/// Returns the last variant that this processor can run, or else the first.
extern "C" const mxrt::Program *
mxrt_choose(const mxrt::Program *const *variants, size_t count);

#endif // MX_RUNTIME_PROGRAM_H
