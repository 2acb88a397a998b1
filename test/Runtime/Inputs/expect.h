// Assertions for the tests that are C programs.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                      \
  ((condition) ? (void)0                                                       \
               : (fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__,  \
                          #condition),                                         \
                  exit(1)))

/// Expects that `call` fails on `context` with this status and message.
#define EXPECT_ERROR(context, call, status, message)                           \
  (EXPECT((call) == (status)), puts(mx_get_error(context)),                    \
   EXPECT(strstr(mx_get_error(context), message)))

/// Expects that an `mx_tensor` holds exactly these floats.
#define EXPECT_FLOATS(tensor, ...)                                             \
  EXPECT(mx_count_elements(&(tensor)) * 4 == sizeof((float[]){__VA_ARGS__}) && \
         !memcmp((tensor).data, (float[]){__VA_ARGS__},                        \
                 sizeof((float[]){__VA_ARGS__})))
