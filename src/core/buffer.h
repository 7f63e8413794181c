/* A growable run of bytes, which also serves as an array of any one type. */
#ifndef VLR_BUFFER_H
#define VLR_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* The one reason that callers compare by address: it is no fault of the input. */
extern const char vlr_no_memory[];

/* A zeroed buffer is empty and safe to free. When memory runs out `failed` is
 * set and stays set, so a caller may write freely and check once at the end. */
typedef struct {
    char *data; /* owned; moves when the buffer grows */
    size_t length;
    size_t capacity;
    bool failed;
} vlr_buffer;

/* Borrowed bytes, not terminated. */
typedef struct {
    const char *data;
    size_t length;
} vlr_slice;

bool vlr_buffer_grow(vlr_buffer *buffer, size_t extra);
void vlr_buffer_free(vlr_buffer *buffer);

/* Makes room for `extra` bytes past the end, without counting them. */
static inline bool vlr_buffer_reserve(vlr_buffer *buffer, size_t extra) {
    return (buffer->data && extra <= buffer->capacity - buffer->length) || vlr_buffer_grow(buffer, extra);
}

static inline void vlr_buffer_add(vlr_buffer *buffer, const void *data, size_t length) {
    if (length > 0 && vlr_buffer_reserve(buffer, length)) {
        memcpy(buffer->data + buffer->length, data, length);
        buffer->length += length;
    }
}

static inline void vlr_buffer_add_char(vlr_buffer *buffer, char c) {
    vlr_buffer_add(buffer, &c, 1);
}

static inline void vlr_buffer_add_text(vlr_buffer *buffer, const char *text) {
    vlr_buffer_add(buffer, text, strlen(text));
}

static inline void vlr_buffer_add_slice(vlr_buffer *buffer, vlr_slice slice) {
    vlr_buffer_add(buffer, slice.data, slice.length);
}

/* Valid until the buffer next grows. */
static inline vlr_slice vlr_buffer_slice(const vlr_buffer *buffer) {
    return (vlr_slice){buffer->data ? buffer->data : "", buffer->length};
}

#endif
