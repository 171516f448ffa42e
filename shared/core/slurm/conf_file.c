/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/slurm/conf_file.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "shared/core/util/base.h"

#define MAX_DEPTH 8

struct reader {
    void (*each)(void *context, const struct conf_line *line);
    void *context;
    int failure;
};

static bool read_file(struct reader *reader, const char *path, int depth);

static void include(struct reader *reader, const struct conf_line *line, int depth)
{
    glob_t found = {0};
    if (depth < MAX_DEPTH &&
        glob(conf_file_beside(line->file, line->words[1]).text, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            read_file(reader, found.gl_pathv[i], depth + 1);
    globfree(&found);
}

static bool read_file(struct reader *reader, const char *path, int depth)
{
    FILE *file = fopen(path, "re");
    if (!file && errno != ENOENT && errno != EACCES)
        reader->failure = errno;
    if (!file)
        return false;
    char text[16 * KIB];
    for (size_t kept = 0; fgets(text + kept, (int)(sizeof text - kept), file);) {
        size_t length = strcspn(text, "#\r\n");
        text[length] = '\0';
        kept = length && text[length - 1] == '\\' && length < sizeof text / 2 ? length - 1 : 0;
        if (kept)
            continue;
        struct conf_line line = {.file = path};
        char *rest = NULL;
        for (char *word = strtok_r(text, " \t", &rest); word && line.count < CONF_MAX_WORDS;
             word = strtok_r(NULL, " \t", &rest))
            line.words[line.count++] = word;
        if (line.count > 1 && strcasecmp(line.words[0], "include") == 0)
            include(reader, &line, depth);
        else if (line.count)
            reader->each(reader->context, &line);
    }
    if (ferror(file))
        reader->failure = errno;
    fclose(file);
    return true;
}

bool conf_file_read(const char *path, void (*each)(void *context, const struct conf_line *line),
                    void *context)
{
    struct reader reader = {each, context, 0};
    bool is_opened = read_file(&reader, path, 0);
    errno = reader.failure;
    return is_opened;
}

const char *conf_value(const struct conf_line *line, const char *key)
{
    size_t length = strlen(key);
    for (size_t i = 0; i < line->count; i++)
        if (strncasecmp(line->words[i], key, length) == 0 && line->words[i][length] == '=')
            return line->words[i] + length + 1;
    return NULL;
}

struct conf_path conf_file_beside(const char *other, const char *name)
{
    struct conf_path path;
    const char *slash = *name == '/' ? NULL : strrchr(other, '/');
    snprintf(path.text, sizeof path.text, "%.*s%s", slash ? (int)(slash - other) + 1 : 0, other,
             name);
    return path;
}

/* The last is where slurmd and sackd put the files of a configless cluster. */
struct conf_path conf_find_slurm(void)
{
    static const char configured[] = SLURM_SYSCONFDIR "/slurm.conf";
    static const char *const places[] = {configured, "/etc/slurm/slurm.conf",
                                         "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf",
                                         "/run/slurm/conf/slurm.conf"};
    const char *chosen = getenv("SLURM_CONF");
    for (size_t i = 0; (!chosen || !*chosen) && i < COUNT_OF(places); i++)
        if (access(places[i], R_OK) == 0)
            chosen = places[i];
    return conf_file_beside("", chosen ? chosen : "");
}
