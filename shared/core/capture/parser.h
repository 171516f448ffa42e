/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps that the parser of our own captures and that of foreign text share. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_PARSER_H
#define SRECEIPT_SHARED_CORE_CAPTURE_PARSER_H

#include "shared/core/capture/capture.h"
#include "shared/core/capture/lines.h"

#define PARSER_MAX_ERRORS 20

struct parser {
    struct capture *capture;
    struct arena *arena;
    const struct warnings *warnings;
    const char *name;
    struct lines lines;
    size_t error_count;
    const char *banner; /* the last line of text before the current one */
};

/* Set the first four members, and leave the others zeroed. Stands on the first line of the text
 * before any NUL that is not blank. False, with a warning, if there is too much. */
bool parser_open(struct parser *parser, const char *text, size_t length);

/* Warns with "NAME:LINE: cause", and counts an error. */
void parser_report(struct parser *parser, size_t line, const char *cause);

/* Reads from `heading`, which is in the current line, to the start of the usage block. */
void parser_read_heading(struct parser *parser, struct snapshot *snapshot, char *heading);

/* Whether the current line is one of a usage block. */
bool parser_in_usage_block(const struct lines *lines);

/* Reads the usage block and the record of a snapshot that has a format version. */
bool parser_read_versioned(struct parser *parser, struct snapshot *snapshot, struct error *error);

/* Checks the record against the heading, and adds the snapshot to the capture. */
bool parser_keep(struct parser *parser, struct snapshot *snapshot, struct error *error);

/* Ends the key of "Key=..." with a NUL, and returns its value. */
char *field_end_key(char *key);

/* Ends the value with a NUL before the next word that `is_next_key` accepts, or for NULL before any
 * key. Returns that word, or NULL if the value runs to the end of the line. */
char *field_end_value(char *value, bool (*is_next_key)(const char *text));

/* As record_append, within the limit on a record's size. */
bool field_append(struct record *record, struct arena *arena, struct field field,
                  struct error *error);

#endif
