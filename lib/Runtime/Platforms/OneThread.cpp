//===- OneThread.cpp - A machine with no system ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Platform.h"

using namespace mxrt;

const bool mxrt::kHasThreads = false;

/// Code that reaches this far has the instructions that it was built for.
void mxrt::readFeatures(uint64_t (&)[FeatureWordCount]) {}

void mxrt::pauseSpin() {}
int mxrt::getProcessId() { return 1; }
int64_t mxrt::countProcessors() { return 1; }
void mxrt::yieldThread() {}

bool Thread::start() { return false; }
void Thread::join() {}
void Thread::sleep() {}
void Thread::wake() {}
