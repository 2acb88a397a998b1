//===- Leader.h - A thread with an OpenMP team of its own -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_EXAMPLES_DNNL_LEADER_H
#define MX_EXAMPLES_DNNL_LEADER_H

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <unistd.h>

namespace mx_dnnl {

/// Runs jobs on a thread of its own. OpenMP keeps a team for each thread that
/// leads one, so this team shares nothing with the host's: it inherits the
/// model's float mode and keeps it, and a forked child can make another.
class Leader {
public:
  Leader() = default;
  Leader(const Leader &) = delete;
  ~Leader() {
    post({});
    thread.join();
  }

  /// Whether the thread is in this process. If not, the object must be leaked.
  bool isAlive() const { return process == getpid(); }

  /// Waits for the job, and throws what it does.
  void run(std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    std::future<void> done = task.get_future();
    post(std::move(task));
    done.get();
  }

private:
  /// An empty task ends the thread.
  void post(std::packaged_task<void()> task) {
    std::scoped_lock lock(mutex);
    next = std::move(task);
    isPosted = true;
    posted.notify_one();
  }

  std::packaged_task<void()> take() {
    std::unique_lock lock(mutex);
    posted.wait(lock, [&] { return isPosted; });
    isPosted = false;
    return std::move(next);
  }

  pid_t process = getpid();
  std::mutex mutex;
  std::condition_variable posted;
  std::packaged_task<void()> next;
  bool isPosted = false;
  std::thread thread{[this] {
    for (auto task = take(); task.valid(); task = take())
      task();
  }};
};

} // namespace mx_dnnl

#endif // MX_EXAMPLES_DNNL_LEADER_H
