//===- Checks.cpp - Refusing what a port does not take --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Context.h"

#include <stdarg.h>

using namespace mxrt;

/// Writes as much as fits before `end`, and returns where its null is. It knows
/// the formats that the runtime uses, since a C library's would need a heap.
static char *print(char *next, const char *end, const char *format,
                   va_list values) {
  auto put = [&](char c) {
    if (next + 1 < end)
      *next++ = c;
  };
  for (; *format; ++format) {
    if (*format != '%') {
      put(*format);
      continue;
    }
    size_t limit = SIZE_MAX;
    if (*++format == '.')
      for (limit = 0; *++format <= '9';)
        limit = limit * 10 + (*format - '0');
    if (*format == 's') {
      for (const char *text = va_arg(values, const char *); *text && limit--;)
        put(*text++);
      continue;
    }
    uint64_t number = *format == 'l'   ? va_arg(values, long long)
                      : *format == 'z' ? int64_t(va_arg(values, size_t))
                      : *format == 'u' ? int64_t(va_arg(values, unsigned))
                                       : va_arg(values, int);
    while (*format != 'd' && *format != 'u')
      ++format;
    if (*format == 'd' && int64_t(number) < 0) {
      put('-');
      number = -number;
    }
    uint64_t power = 1;
    while (number / power >= 10)
      power *= 10;
    for (; power; power /= 10)
      put(char('0' + number / power % 10));
  }
  *next = 0;
  return next;
}

mx_status Context::fail(mx_status cause, const char *format, ...) {
  FailureLock lock(*this);
  va_list values;
  va_start(values, format);
  print(message, message + sizeof(message), format, values);
  va_end(values);
  error = message;
  return status = cause;
}

namespace {
/// A shape as text, such as `[?, 576]`. A very long one is cut short.
struct ShapeText {
  [[gnu::cold]] ShapeText(const int64_t *shape, int32_t rank, bool isPattern) {
    append("[");
    for (int32_t dim = 0; dim < rank && length + 1 < sizeof(text); ++dim) {
      if (isPattern && shape[dim] == MX_DYNAMIC)
        append("%s?", dim ? ", " : "");
      else
        append("%s%lld", dim ? ", " : "", static_cast<long long>(shape[dim]));
    }
    append("]");
  }

  [[gnu::format(printf, 2, 3)]] void append(const char *format, ...) {
    va_list values;
    va_start(values, format);
    length = print(text + length, text + sizeof(text), format, values) - text;
    va_end(values);
  }

  char text[200];
  size_t length = 0;
};
} // namespace

mx_status Context::checkCounts(size_t inputCount, size_t outputCount) {
  bool isShort = false;
  for (size_t index = inputCount; index < model->input_count; ++index)
    isShort |= !model->inputs[index].default_value;
  if (isShort || inputCount > model->input_count ||
      outputCount != model->output_count)
    return fail(MX_INVALID_ARGUMENT,
                "the call has %zu inputs and %zu outputs, expected %zu and %zu",
                inputCount, outputCount, model->input_count,
                model->output_count);
  return MX_OK;
}

mx_status Context::checkShape(const char *role, const mx_port &port,
                              const mx_tensor &tensor, size_t &bytes) {
  if (tensor.type != port.type)
    return fail(MX_INVALID_ARGUMENT, "%s '%.400s' has type %s, expected %s",
                role, port.name, mx_get_type_name(tensor.type),
                mx_get_type_name(port.type));
  if (tensor.rank > 0 && !tensor.shape)
    return fail(MX_INVALID_ARGUMENT, "%s '%.400s' has no shape", role,
                port.name);

  bool fits = tensor.rank == port.rank, overflows = false, isEmpty = false;
  ptrdiff_t product = mx_get_type_bytes(port.type);
  for (int32_t dim = 0; fits && dim < port.rank; ++dim) {
    int64_t size = tensor.shape[dim];
    fits =
        size >= 0 && (port.shape[dim] == size || port.shape[dim] == MX_DYNAMIC);
    // The strides of an empty tensor must not overflow either.
    isEmpty |= size == 0;
    overflows |= __builtin_mul_overflow(product, size ? size : 1, &product);
  }
  if (!fits)
    return fail(MX_INVALID_ARGUMENT, "%s '%.400s' has shape %s, expected %s",
                role, port.name,
                ShapeText(tensor.shape, tensor.rank, /*isPattern=*/false).text,
                ShapeText(port.shape, port.rank, /*isPattern=*/true).text);
  if (overflows)
    return fail(MX_INVALID_ARGUMENT,
                "%s '%.400s' has shape %s, which no memory can hold", role,
                port.name,
                ShapeText(tensor.shape, tensor.rank, /*isPattern=*/false).text);
  bytes = isEmpty ? 0 : product;
  return MX_OK;
}

mx_status Context::check(const char *role, const mx_port &port,
                         const mx_tensor &tensor, size_t &bytes) {
  if (checkShape(role, port, tensor, bytes) != MX_OK)
    return status;
  if (!bytes)
    return MX_OK;
  if (!tensor.data)
    return fail(MX_INVALID_ARGUMENT, "%s '%.400s' has no data", role,
                port.name);
  size_t alignment = mx_get_type_bytes(port.type);
  if (reinterpret_cast<uintptr_t>(tensor.data) & (alignment - 1))
    return fail(MX_INVALID_ARGUMENT, "%s '%.400s' is not aligned to %zu bytes",
                role, port.name, alignment);
  return MX_OK;
}
