//===- Options.td - The option that overrides the target ---*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_MACHINE_OPTIONS_TD
#define MX_MACHINE_OPTIONS_TD

include "mlir/Pass/PassBase.td"

class TargetOption : Option<"target", "target", "std::string", "",
                            "Overrides the module's `mx.target`">;

#endif // MX_MACHINE_OPTIONS_TD
