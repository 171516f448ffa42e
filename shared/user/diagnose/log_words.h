/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A line of a log as its plain words, so that phrases can be looked for whatever their case and
 * punctuation, and are not found inside paths or identifiers. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_WORDS_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_WORDS_H

#include <stdbool.h>

/* In lower case, each between spaces. A path or identifier becomes "_", the number zero "0", and
 * any other number or date "9". So "ERROR: 3 rows in a/b.txt" is " error 9 rows in _ ". */
struct words {
    char text[400];
    int count; /* of those that are neither "_" nor a number */
};

void words_of_line(struct words *words, const char *line);

/* True for a line of numbers and punctuation alone. */
bool words_are_none(const struct words *words);

/* A list of phrases ends with NULL. One without a space at its end matches the start of a word. */
bool words_have(const struct words *words, const char *const phrases[]);

/* The same, but the phrase must start at one of the first `count` plain words. */
bool words_open_with(const struct words *words, const char *const phrases[], int count);

/* True if every plain word is one of `list`, which is in the form of a struct words' text. */
bool words_are_among(const struct words *words, const char *list);

#endif
