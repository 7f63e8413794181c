#include "core/buffer.h"

#include <stdint.h>
#include <stdlib.h>

const char vlr_no_memory[] = "not enough memory";

enum { SMALLEST_CAPACITY = 64 };

bool vlr_buffer_grow(vlr_buffer *buffer, size_t extra) {
    if (buffer->failed || extra > SIZE_MAX / 4 - buffer->length) {
        buffer->failed = true;
        return false;
    }
    size_t capacity = buffer->capacity ? buffer->capacity * 2 : SMALLEST_CAPACITY;
    if (capacity < buffer->length + extra) {
        capacity = buffer->length + extra;
    }
    char *data = realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void vlr_buffer_free(vlr_buffer *buffer) {
    free(buffer->data);
    *buffer = (vlr_buffer){0};
}
