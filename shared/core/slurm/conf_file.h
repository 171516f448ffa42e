/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's configuration files, as lines of words. */
#ifndef SRECEIPT_SHARED_CORE_SLURM_CONF_FILE_H
#define SRECEIPT_SHARED_CORE_SLURM_CONF_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define CONF_MAX_WORDS 64

struct conf_line {
    const char *file;
    size_t count; /* at least one */
    char *words[CONF_MAX_WORDS];
};

/* Calls `each` for every line, without comments, and for the lines of the files that it includes.
 * The words last only for the call. False if the file cannot be read. Leaves errno 0, unless a file
 * that is there for the caller to read could not be read. */
bool conf_file_read(const char *path, void (*each)(void *context, const struct conf_line *line),
                    void *context);

/* The value of the word "key=value", whose key is in any case; NULL if there is none. */
const char *conf_value(const struct conf_line *line, const char *key);

struct conf_path {
    char text[PATH_MAX];
};

/* `name` if it is absolute, else the file of that name beside `other`. */
struct conf_path conf_file_beside(const char *other, const char *name);

/* Where Slurm's own commands would find slurm.conf on this host; empty if nowhere. */
struct conf_path conf_find_slurm(void);

#endif
