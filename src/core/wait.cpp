#include "shoal/wait.h"

#include "core/context.hpp"

using namespace shoal::impl;

shoal_status shoal_context_wait(shoal_context* context) {
  return guarded("context_wait", [&] {
    const OnDevice scope(required(context, "context"));
    char nothing[2] = {};
    if (context->on_gpu()) context->device->copy_and_wait(&nothing[0], &nothing[1], 0, context->stream);
  });
}
