// Makes the calls of calls.bin on the model in model.h, and writes their results
// to results.bin. machines.py has the format.

#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RUN, FLUSH, SAVE, RESTORE, FEATURES };

static FILE *calls, *results;

static void require(int condition, const char *message) {
  if (!condition) {
    fprintf(stderr, "%s\n", message);
    exit(1);
  }
}

static void *read_bytes(size_t size) {
  void *data = calloc(size + 1, 1);
  require(data && fread(data, 1, size, calls) == size, "cannot read a call");
  return data;
}

static int64_t read_word(void) {
  int64_t word;
  return fread(&word, sizeof word, 1, calls) ? word : -1;
}

static void write_word(int64_t word) { fwrite(&word, sizeof word, 1, results); }

static void write_tensor(const mx_tensor *tensor) {
  write_word(tensor->type);
  write_word(tensor->rank);
  fwrite(tensor->shape, sizeof(int64_t), tensor->rank, results);
  fwrite(tensor->data, mx_get_type_bytes(tensor->type),
         mx_count_elements(tensor), results);
}

static void write_bytes(const void *data, int64_t size) {
  write_word(1);
  write_tensor(&(mx_tensor){MX_UINT8, 1, &size, data});
}

/// Puts a tensor at the port that it names, or else at its own position.
static void read_tensor(const mx_model *model, size_t position,
                        mx_tensor *inputs) {
  char *name = read_bytes(read_word());
  for (size_t port = 0; port < model->input_count; ++port)
    if (*name && !strcmp(name, model->inputs[port].name))
      position = port;
  free(name);
  mx_tensor *input = &inputs[position];
  input->type = read_word();
  input->rank = read_word();
  input->shape = read_bytes(input->rank * sizeof(int64_t));
  input->data =
      read_bytes(mx_count_elements(input) * mx_get_type_bytes(input->type));
}

static void make_call(mx_context *context, int64_t verb) {
  const mx_model *model = context->model;
  mx_tensor *inputs = calloc(model->input_count + 1, sizeof(mx_tensor));
  mx_tensor *outputs = calloc(model->output_count + 1, sizeof(mx_tensor));
  for (int64_t count = read_word(), index = 0; index < count; ++index)
    read_tensor(model, index, inputs);

  if (verb == FEATURES) {
    write_bytes(model->features, strlen(model->features));
  } else if (verb == SAVE) {
    size_t size = mx_save_state(context, NULL, 0);
    void *saved = malloc(size);
    write_bytes(saved, mx_save_state(context, saved, size));
    free(saved);
  } else if (verb == RESTORE) {
    mx_status status = mx_restore_state(context, inputs->data, *inputs->shape);
    require(status == MX_OK, mx_get_error(context));
    write_word(0);
  } else {
    mx_status status = (verb == RUN ? mx_run : mx_flush)(
        context, inputs, model->input_count, outputs, model->output_count);
    require(status == MX_OK, mx_get_error(context));
    write_word(model->output_count);
    for (size_t index = 0; index < model->output_count; ++index)
      write_tensor(&outputs[index]);
  }
  for (size_t index = 0; index <= model->input_count; ++index) {
    free((void *)inputs[index].shape);
    free((void *)inputs[index].data);
  }
  free(inputs);
  free(outputs);
}

static void *allocate(void *blocks, size_t bytes, size_t alignment) {
  char *block = malloc(bytes + alignment + sizeof block);
  if (!block)
    return NULL;
  char *data = block + sizeof block;
  data += -(uintptr_t)data % alignment;
  memcpy(data - sizeof block, &block, sizeof block);
  ++*(int *)blocks;
  return data;
}

static void release(void *blocks, void *data) {
  free(((void **)data)[-1]);
  --*(int *)blocks;
}

/// Uses each kind of memory: the system's, an arena, and an allocator.
static mx_status create_context(const mx_model *model, int *blocks,
                                mx_context **context) {
  if (model->threads > 1 || model->partition)
    return mx_create_context(model, 0, context);
#ifdef MODEL_ARENA_BYTES
  char *arena = malloc(MODEL_ARENA_BYTES + 1);
  return arena ? mx_create_context_in(model, arena + 1, MODEL_ARENA_BYTES,
                                      context)
               : MX_OUT_OF_MEMORY;
#else
  return mx_create_context_with(
      model, 0, &(mx_memory){allocate, release, blocks}, context);
#endif
}

int main(void) {
  calls = fopen("calls.bin", "rb");
  results = fopen("results.bin", "wb");
  require(calls && results, "cannot open the files");
  int blocks = 0;
  mx_context *context;
  mx_status status = create_context(model_model(), &blocks, &context);
  require(status == MX_OK, mx_get_status_name(status));
  for (int64_t verb; (verb = read_word()) >= 0;)
    make_call(context, verb);
  mx_destroy_context(context);
  require(blocks == 0, "the context leaked");
  return fclose(results);
}
