#include "sql/model_file.h"

#include "sql/outputs.h"

static vlr_slice span(const vlr_token *first, const vlr_token *end) {
    return (vlr_slice){first->start, first == end ? 0 : (size_t)(vlr_token_end(end - 1) - first->start)};
}

/* Keeps the first fault: a quote left open also leaves its block open. */
static void blame(vlr_model_file *file, vlr_slice text, const vlr_token *token, const char *fault) {
    if (!file->fault) {
        file->fault = fault;
        file->fault_line = vlr_text_line(text.data, (size_t)(token->start - text.data));
    }
}

static const vlr_token *value_end(vlr_model_file *file, const vlr_token *token) {
    for (long depth = 0; token->type != VLR_END && token->symbol != ';'; token++) {
        depth += vlr_nesting(token);
        if (depth < 0 || (depth == 0 && token->symbol == ',')) {
            break;
        }
        file->block_has_variables |= token->has_variable;
    }
    return token;
}

static bool is_in_quotes(const vlr_token *token) {
    return token->type == VLR_QUOTED || token->type == VLR_STRING;
}

static vlr_slice key_of(const vlr_token *token) {
    size_t quote = is_in_quotes(token);
    return (vlr_slice){token->start + quote, token->length - 2 * quote};
}

/* SQLMesh reads `kind: FULL` as `kind FULL`. A name loses its schema that way, so
 * there the colon stays, to be refused. A stamp is only ever hashed as written. */
static const vlr_token *value_start(const vlr_token *key) {
    bool has_colon = key[1].symbol == ':' && key[2].type == VLR_WORD;
    return has_colon && !vlr_is_word(key, "name") && !vlr_is_word(key, "stamp") ? key + 2 : key + 1;
}

/* Returns the token after the block, or NULL. */
static const vlr_token *read_block(vlr_model_file *file, vlr_slice text, const vlr_token *model) {
    const vlr_token *token = model + 2 + (model[2].symbol == ',');
    const char *counted = text.data;
    size_t line = 1;
    while (token->type == VLR_WORD || token->type == VLR_VARIABLE || is_in_quotes(token)) {
        const vlr_token *end = value_end(file, token + 1);
        line += vlr_text_line(counted, (size_t)(token->start - counted)) - 1;
        counted = token->start;
        vlr_property property = {key_of(token), span(value_start(token), end), line};
        vlr_buffer_add(&file->properties, &property, sizeof property);
        token = end->symbol == ',' ? end + 1 : end;
    }
    if (token->symbol == ')') {
        return token + 1;
    }
    if (token->type == VLR_END || token->symbol == ';') {
        blame(file, text, model, "the MODEL block is never closed");
    } else {
        file->fault = NULL;
        blame(file, text, token, "a property's name should stand here in the MODEL block");
    }
    return NULL;
}

static const vlr_token *statement_end(const vlr_token *token) {
    while (token->type != VLR_END && token->symbol != ';') {
        token++;
    }
    return token;
}

static void add_statement(vlr_model_file *file, const vlr_token *first, const vlr_token *end) {
    for (const vlr_token *token = first; token < end; token++) {
        vlr_buffer_add(&file->scratch, token->start, token->length);
        vlr_buffer_add_char(&file->scratch, 0);
        file->has_variables |= token->has_variable;
        file->has_jinja |= token->type == VLR_JINJA;
    }
    vlr_buffer_add_char(&file->scratch, ';');
    if (file->outputs.length == 0) {
        file->outputs = vlr_commented_outputs(first, end);
    }
    if (file->statements++ == 0) {
        file->query.data = first->start;
    }
    file->query.length = (size_t)(vlr_token_end(end - 1) - file->query.data);
}

static void read_statements(vlr_model_file *file, vlr_slice text, const vlr_token *token, const vlr_dialect *dialect) {
    bool is_audit_query = false;
    while (token->type != VLR_END) {
        const vlr_token *end = statement_end(token);
        if (end == token) {
            token++;
            continue;
        }
        bool is_audit = vlr_is_word(token, "audit") && token[1].symbol == '(';
        if (!is_audit && !is_audit_query) {
            add_statement(file, token, end);
            const char *fault = vlr_find_references(&file->references, token, end, dialect);
            if (fault) {
                blame(file, text, token, fault);
            }
        }
        is_audit_query = is_audit;
        token = end;
    }
    /* What follows a fault gave no tokens, yet a change there is a change. */
    vlr_buffer_add(&file->scratch, token->start, (size_t)(text.data + text.length - token->start));
    file->digest = vlr_hash_of(vlr_buffer_slice(&file->scratch));
}

static vlr_buffer emptied(vlr_buffer buffer) {
    return (vlr_buffer){.data = buffer.data, .capacity = buffer.capacity};
}

bool vlr_model_file_scan(vlr_model_file *file, vlr_slice text, const vlr_dialect *dialect) {
    *file = (vlr_model_file){
        .tokens = emptied(file->tokens),
        .properties = emptied(file->properties),
        .references = emptied(file->references),
        .scratch = emptied(file->scratch),
        .query = {text.data, 0},
    };
    const char *fault = vlr_tokenize(&file->tokens, text, dialect);
    if (fault == vlr_no_memory) {
        file->fault = fault;
        return false;
    }
    const vlr_token *token = vlr_tokens(&file->tokens);
    if (fault) {
        blame(file, text, token + file->tokens.length / sizeof *token - 1, fault);
    }
    while (token->symbol == ';') {
        token++;
    }
    file->has_block = vlr_is_word(token, "model") && token[1].symbol == '(';
    if (file->has_block) {
        file->preamble = (vlr_slice){text.data, (size_t)(token->start - text.data)};
        token = read_block(file, text, token);
    }
    if (token) {
        read_statements(file, text, token, dialect);
    }
    if (file->properties.failed || file->references.failed || file->scratch.failed) {
        file->fault = vlr_no_memory;
        return false;
    }
    return token != NULL;
}

void vlr_model_file_free(vlr_model_file *file) {
    vlr_buffer_free(&file->tokens);
    vlr_buffer_free(&file->properties);
    vlr_buffer_free(&file->references);
    vlr_buffer_free(&file->scratch);
}
