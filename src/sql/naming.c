#include "sql/naming.h"

#include "core/hash.h"
#include "sql/name.h"

#include <ctype.h>

enum { VERSION_DIGITS = 12 };

void vlr_add_relation_key(vlr_buffer *out, vlr_relation relation, vlr_case letter_case) {
    vlr_text_add_cased(out, relation.catalog, letter_case);
    vlr_buffer_add_char(out, VLR_KEY_SEPARATOR);
    vlr_text_add_cased(out, relation.schema, letter_case);
    vlr_buffer_add_char(out, VLR_KEY_SEPARATOR);
    vlr_text_add_cased(out, relation.name, letter_case);
}

static void add_schema(vlr_buffer *out, vlr_relation model) {
    if (model.schema.length > 0) {
        vlr_buffer_add_slice(out, model.schema);
    } else {
        vlr_buffer_add_text(out, "default");
    }
}

void vlr_add_table_schema(vlr_buffer *out, vlr_relation model) {
    vlr_buffer_add_text(out, "vlroute__");
    add_schema(out, model);
}

void vlr_add_table_name(vlr_buffer *out, vlr_relation model, vlr_slice data_hash) {
    char version[VERSION_DIGITS];
    uint64_t number = vlr_checksum(data_hash, 0);
    for (size_t i = sizeof version; i > 0; i--, number /= 10) {
        version[i - 1] = (char)('0' + number % 10);
    }
    add_schema(out, model);
    vlr_buffer_add_text(out, "__");
    vlr_buffer_add_slice(out, model.name);
    vlr_buffer_add_text(out, "__");
    vlr_buffer_add(out, version, sizeof version);
}

void vlr_add_suffixed(vlr_buffer *out, vlr_slice part, vlr_slice environment, vlr_case letter_case) {
    vlr_buffer_add_slice(out, part);
    vlr_buffer_add_text(out, "__");
    vlr_text_add_cased(out, environment, letter_case);
}

void vlr_add_folded(vlr_buffer *out, vlr_slice identifier, const vlr_dialect *dialect) {
    bool is_bare = true;
    for (size_t i = 0; i < identifier.length; i++) {
        unsigned char c = (unsigned char)identifier.data[i];
        is_bare &= c >= 0x80 || isalpha(c) || c == '_' || (i > 0 && (isdigit(c) || c == '$'));
    }
    vlr_text_add_cased(out, identifier, is_bare ? dialect->bare_case : dialect->quoted_case);
}

void vlr_add_environment_name(vlr_buffer *out, vlr_slice name) {
    vlr_buffer word = {0};
    vlr_text_add_word_characters(&word, name);
    vlr_text_add_cased(out, vlr_buffer_slice(&word), VLR_LOWER);
    out->failed |= word.failed;
    vlr_buffer_free(&word);
}
