/* JSON's scalars, read and written. The caller walks the arrays and objects, and
 * so can skip what it has no use for without building it. */
#ifndef VLR_JSON_H
#define VLR_JSON_H

#include "core/buffer.h"

enum { VLR_JSON_MAX_DEPTH = 200 };

/* After a fault `at` stands at it, and every call fails. */
typedef struct {
    const char *at;
    const char *end;
    const char *fault; /* static */
} vlr_json_reader;

/* Sets the fault, unless there is one. Returns false. */
bool vlr_json_fail(vlr_json_reader *reader, const char *fault);

/* Skips space, and returns the next character without taking it; 0 at the end. */
static inline char vlr_json_peek(vlr_json_reader *reader) {
    while (reader->at < reader->end &&
           (*reader->at == ' ' || *reader->at == '\n' || *reader->at == '\t' || *reader->at == '\r')) {
        reader->at++;
    }
    return (char)(reader->at < reader->end && !reader->fault ? *reader->at : 0);
}

/* Steps to the next item of an array or object whose opening bracket was taken.
 * Returns false after taking `close`, and on a fault. */
bool vlr_json_next(vlr_json_reader *reader, char close, bool first);

/* `text` points into the input, or into `scratch` if the string has escapes. */
bool vlr_json_read_string(vlr_json_reader *reader, vlr_buffer *scratch, vlr_slice *text);

/* Reads an object's key and the colon after it. */
bool vlr_json_read_key(vlr_json_reader *reader, vlr_buffer *scratch, vlr_slice *key);

/* Takes a number, true, false or null, and gives its text. */
bool vlr_json_read_word(vlr_json_reader *reader, vlr_slice *word);

/* Passes over one value, checking only that its brackets and quotes close. */
bool vlr_json_skip(vlr_json_reader *reader);

/* Appends `text` in quotes. Bytes that are not UTF-8 become U+FFFD. */
void vlr_json_add_string(vlr_buffer *out, vlr_slice text);

#endif
