// DEFINE: %{platform} = %S/../../lib/Runtime/Platforms/Posix.cpp \
// DEFINE:   %S/../../lib/Runtime/Platforms/Linux.cpp \
// DEFINE:   %S/../../lib/Runtime/Platforms/%{processor}.cpp
// DEFINE: %{build} = clang++ -std=c++20 -O1 -I%S/../../include \
// DEFINE:   -I%S/../../lib/Runtime %s %S/../../lib/Runtime/Governor.cpp \
// DEFINE:   %S/../../lib/Runtime/ThreadPool.cpp %{platform} -o %t
// RUN: %{build} && %t fork
// RUN: %{build} -fsanitize=thread && %t

#include "Inputs/expect.h"
#include "ThreadPool.h"

#include <initializer_list>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

using mxrt::ThreadPool;

static const mxrt::Memory kMemory = {mxrt::kSystemMemory};

namespace {
struct Job {
  ThreadPool &pool;
  int64_t parts;
  int runs[8] = {};
  pid_t worker = 0;
};
} // namespace

/// Every part runs once, whoever runs it, and a nested job is a plain call.
static void checkParts(ThreadPool &pool, int64_t threads, int jobs) {
  for (int index = 0; index < jobs; ++index) {
    int64_t limit = 1 + index % 8;
    Job job{pool, limit < threads ? limit : threads};
    pool.run(
        [](void *closure, int64_t part, int64_t parts) {
          Job &job = *static_cast<Job *>(closure);
          EXPECT(parts == job.parts);
          job.pool.run(
              [](void *runs, int64_t, int64_t parts) {
                *static_cast<int *>(runs) += parts;
              },
              &job.runs[part], parts);
        },
        &job, limit);
    for (int part = 0; part < 8; ++part)
      EXPECT(job.runs[part] == (part < job.parts));
    // Lets the workers fall asleep.
    if (index % 5000 == 0)
      usleep(2000);
  }
}

static bool hasSeveralProcessors() {
  cpu_set_t processors;
  sched_getaffinity(0, sizeof(processors), &processors);
  return CPU_COUNT(&processors) > 1;
}

/// A worker takes part sooner or later, and flushes denormals. Returns its ID.
static pid_t findWorker(ThreadPool &pool) {
  Job job{pool, 2};
  for (int attempt = 0; attempt < 100000 && !job.worker; ++attempt)
    pool.run(
        [](void *closure, int64_t part, int64_t) {
          Job &job = *static_cast<Job *>(closure);
          static volatile float tiny = 1e-40F;
          if (gettid() != getpid()) {
            EXPECT(tiny * 2 == 0);
            job.worker = gettid();
          } else if (part == 0) {
            usleep(20);
          }
        },
        &job, 2);
  EXPECT(job.worker);
  return job.worker;
}

/// An idle worker ends up asleep, and comes back for the next job.
static void checkWorkerSleeps(ThreadPool &pool) {
  pid_t worker = findWorker(pool);
  char path[64], state = 0;
  snprintf(path, sizeof(path), "/proc/self/task/%d/stat", worker);
  for (int attempt = 0; attempt < 60000 && state != 'S'; ++attempt) {
    usleep(1000);
    FILE *file = fopen(path, "r");
    EXPECT(file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1);
    fclose(file);
  }
  EXPECT(state == 'S' && findWorker(pool) == worker);
}

/// Every part still runs once when a worker has to share the caller's processor.
static void checkOversubscribed(ThreadPool &pool, int64_t threads) {
  pid_t worker = findWorker(pool);
  cpu_set_t all, one = {};
  sched_getaffinity(0, sizeof(all), &all);
  CPU_SET(sched_getcpu(), &one);
  for (const cpu_set_t *processors : {&one, &all}) {
    for (pid_t thread : {gettid(), worker})
      EXPECT(!sched_setaffinity(thread, sizeof(all), processors));
    checkParts(pool, threads, 5000);
  }
}

/// Whole loops are taken unless sharing each kernel keeps more threads busy.
static void checkChoice() {
  ThreadPool pool = {};
  pool.setThreads(4, kMemory);
  EXPECT(pool.chooseParts(/*pieces=*/2, /*limit=*/9, /*rival=*/2) == 2);
  EXPECT(pool.chooseParts(/*pieces=*/2, /*limit=*/9, /*rival=*/3) == 1);
  EXPECT(pool.chooseParts(/*pieces=*/8, /*limit=*/9, /*rival=*/9) == 4);
  EXPECT(pool.chooseParts(/*pieces=*/5, /*limit=*/9, /*rival=*/9) == 1);
  EXPECT(pool.chooseParts(/*pieces=*/8, /*limit=*/3, /*rival=*/0) == 3);
  EXPECT(pool.chooseParts(/*pieces=*/0, /*limit=*/0, /*rival=*/0) == 1);
}

int main(int argc, char **) {
  checkChoice();
  for (int64_t threads : {1, 2, 5}) {
    ThreadPool pool = {};
    pool.setThreads(threads, kMemory);
    checkParts(pool, threads, 20000);
    if (threads > 1 && hasSeveralProcessors()) {
      checkWorkerSleeps(pool);
      checkOversubscribed(pool, threads);
    }

    // A child can stop the pool at once, or use it and get workers of its own.
    for (int jobs = 0; argc > 1 && threads > 1 && jobs <= 5000; jobs += 5000) {
      int status = 0;
      if (fork() == 0) {
        checkParts(pool, threads, jobs);
        if (jobs && hasSeveralProcessors())
          findWorker(pool);
        pool.stop();
        _exit(0);
      }
      EXPECT(wait(&status) > 0 && status == 0);
    }
    pool.stop();
  }
}
