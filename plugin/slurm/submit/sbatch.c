/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/slurm/submit/sbatch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/core/util/files.h"

#define MAX_COMMAND_LINE_BYTES ((size_t)16 * MIB)

static struct {
    void *options;
    char *(*get)(void *options, const char *name);
    bool (*is_set)(void *options, const char *name);
    int (*set)(void *options, const char *name, const char *value, bool early);
    struct option *(*make_table)(void *options, char **short_options);
} sbatch;

static bool find(void *pointer, const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    memcpy(pointer, &symbol, sizeof symbol);
    return symbol != NULL;
}

/* salloc and scrontab have the others too, but only sbatch has sbopt. */
bool sbatch_find(void)
{
    return dlsym(RTLD_DEFAULT, "sbopt") && find(&sbatch.options, "opt") &&
           find(&sbatch.get, "slurm_option_get") && find(&sbatch.is_set, "slurm_option_isset") &&
           find(&sbatch.set, "slurm_option_set") &&
           find(&sbatch.make_table, "slurm_option_table_create");
}

bool sbatch_option_is_set(const char *name)
{
    return sbatch.is_set(sbatch.options, name);
}

const char *sbatch_option(const char *name)
{
    return sbatch.get(sbatch.options, name);
}

bool sbatch_option_set(const char *name, const char *value)
{
    return sbatch.set(sbatch.options, name, value, false) == 0;
}

/* Only sbatch's own table tells an option's value from an operand. Its short options start with
 * "+", so getopt stops at the first operand. */
bool sbatch_first_operand(const char **operand)
{
    static struct buffer line;
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool read = file_read(&line, fd, MAX_COMMAND_LINE_BYTES);
    close(fd);
    char *short_options = NULL;
    const struct option *table = sbatch.make_table(sbatch.options, &short_options);
    char **words = read && table ? calloc(line.length + 1, sizeof *words) : NULL;
    if (!words)
        return false;
    int count = 0;
    for (size_t at = 0; at < line.length; at += strlen(line.bytes + at) + 1)
        words[count++] = line.bytes + at;
    opterr = 0;
    optind = 0;
    while (getopt_long(count, words, short_options, table, NULL) != -1)
        continue;
    *operand = optind < count ? words[optind] : NULL;
    free(words);
    return true;
}
