// Streams five frames through each of three models at once, and prints the
// first element of every result.

#include "first.h"
#include "mx/Runtime/Async.h"
#include "second.h"
#include "third.h"

#include <stdio.h>

enum { MODELS = 3, FRAMES = 5 };

typedef struct Job {
  mx_async *async;
  int sent, received;
  float results[FRAMES];
} Job;

static mx_status produce(void *user, mx_tensor *inputs, size_t count) {
  static const int64_t shape[] = {1, 1, 8};
  static const float frame[] = {.5f, .5f, .5f, .5f, .5f, .5f, .5f, .5f};
  inputs[0] = (mx_tensor){MX_FLOAT32, 3, shape, frame};
  return ((Job *)user)->sent++ < FRAMES ? MX_OK : MX_END_OF_STREAM;
}

static mx_status consume(void *user, const mx_tensor *outputs, size_t count) {
  Job *job = user;
  job->results[job->received++] = *(const float *)outputs[0].data;
  return MX_OK;
}

int main(void) {
  const mx_model *models[] = {first_model(), second_model(), third_model()};
  Job jobs[MODELS] = {0};
  for (Job *job = jobs; job < jobs + MODELS; ++job)
    if (mx_async_create(models[job - jobs], NULL, &job->async) ||
        mx_async_connect(job->async, produce, consume, job, NULL) ||
        mx_async_start(job->async))
      return 1;
  for (Job *job = jobs; job < jobs + MODELS; ++job) {
    if (mx_async_wait(job->async, MX_FOREVER))
      return 1;
    mx_async_destroy(job->async);
    for (int frame = 0; frame < job->received; ++frame)
      printf("%f\n", job->results[frame]);
  }
}
