/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/program_name.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/checksum.h"
#include "shared/core/util/child.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/units.h"

#define FILE_NAME_SIGNS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-"
#define SCRIPTS_WAIT_MS 500
/* Java's class path comes before its main class, and can be long. */
#define COMMAND_LINE_BYTES (64 * KIB)

/* slurmd runs a copy of the batch script, under a name that says nothing to its owner. */
static const char *plain_name(const char *base_name)
{
    return text_is(base_name, "slurm_script") ? PROGRAM_JOB_SCRIPT : base_name;
}

struct program_name program_name_from(const char *base_name)
{
    struct program_name name = {0};
    snprintf(name.text, sizeof name.text, "%s", plain_name(base_name));
    return name;
}

/* The kernel's name is the one that was typed, such as "python3" for a link to python3.11. But it
 * is cut short, and for a script with a #! line it is the script's. */
struct program_name program_name_read(pid_t pid, const char short_name[PROCESS_NAME_SIZE])
{
    struct short_text path;
    struct sysfile link;
    snprintf(path.text, sizeof path.text, "/proc/%d/exe", pid);
    sysfile_read_link(&link, path.text);
    char *deleted = strstr(link.text, " (deleted)");
    if (deleted)
        *deleted = '\0';
    const char *file = basename(link.text);
    bool is_full = strlen(short_name) == PROCESS_NAME_SIZE - 1;
    bool is_of_file = after_prefix(file, short_name);
    struct program_name name = program_name_from(is_full && is_of_file ? file : short_name);
    name.is_cut = is_full && !is_of_file;
    name.toolkit = toolkit_named(name.text);
    name.pid = pid;
    name.interpreter = interpreter_named(file);
    return name;
}

struct name_list {
    const struct program_name *names;
    size_t count;
};

/* The name of the link by which it was started. A title that it gave itself has other signs. */
static bool completes(const char *program, const struct program_name *name)
{
    return name->is_cut && after_prefix(program, name->text) &&
           !program[strspn(program, FILE_NAME_SIGNS)];
}

/* Prints three strings, each ended by a NUL: the program's name, its script or subcommand, and a
 * checksum. A program that has overwritten its command line with a title gets no names. */
static void print_script(const struct program_name *name)
{
    static char line[COMMAND_LINE_BYTES];
    struct short_text path;
    snprintf(path.text, sizeof path.text, "/proc/%d/cmdline", name->pid);
    int fd = sysfile_open(path.text, O_RDONLY);
    ssize_t length = fd < 0 ? 0 : read(fd, line, sizeof line - 1);
    if (fd >= 0)
        close(fd);
    line[max(length, 0)] = '\0';
    const char *typed = basename(line), *program = name->text, *script = NULL;
    const char *arguments = line + strlen(line) + 1, *end = line + max(length, 0);
    if (name->interpreter && interpreter_named(typed) == name->interpreter)
        script = interpreter_script(name->interpreter, arguments, end);
    if (script || completes(typed, name))
        program = typed;
    if (!script && name->toolkit && toolkit_named(typed) == name->toolkit)
        script = toolkit_subcommand(name->toolkit, arguments, end);
    printf("%.*s%c%.*s%c", script ? PROGRAM_NAME_SIZE / 3 : PROGRAM_NAME_SIZE, program, '\0',
           PROGRAM_NAME_SIZE, script ? plain_name(script) : "", '\0');
    printf("%" PRIu32 "%c", (uint32_t)(checksum(0, line, (size_t)max(length, 0)) % UINT32_MAX),
           '\0');
}

static bool print_scripts(const void *argument)
{
    const struct name_list *list = argument;
    for (size_t i = 0; i < list->count; i++)
        if (program_name_is_partial(&list->names[i]))
            print_script(&list->names[i]);
    return true;
}

static void take_scripts(struct program_name names[], size_t count, const struct child *reader)
{
    const char *at = reader->output.bytes, *end = reader->output.bytes + reader->output.length;
    for (size_t i = 0; i < count && at < end; i++) {
        if (!program_name_is_partial(&names[i]))
            continue;
        const char *program = at, *script = at + strlen(at) + 1;
        const char *sum = script + strlen(script) + 1;
        at = sum + strlen(sum) + 1;
        names[i].arguments = (uint32_t)units_parse_count(sum).value;
        names[i].has_script = *script != '\0';
        snprintf(names[i].text, sizeof names[i].text, "%s%s%s", program, *script ? " " : "",
                 script);
    }
}

bool program_names_add_scripts(struct program_name names[], size_t count)
{
    bool has_partial = false;
    for (size_t i = 0; i < count; i++)
        has_partial |= program_name_is_partial(&names[i]);
    if (!has_partial)
        return true;
    struct child reader;
    child_start(&reader, &(struct child_work){print_scripts, &(struct name_list){names, count},
                                              .keep = {sysfile_root()}});
    bool answered = child_wait(&reader, now_ms() + SCRIPTS_WAIT_MS) && reader.succeeded;
    if (answered)
        take_scripts(names, count, &reader);
    child_discard(&reader);
    return answered;
}
