/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/slurm/command.h"

#include "shared/core/util/base.h"
#include "shared/core/util/text.h"

static bool has_extension(const char *path, size_t length)
{
    static const char *const extensions[] = {".sh", ".bash", ".sbatch", ".slurm", ".job", ".run"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (ends_with(path, length, extensions[i]))
            return true;
    return false;
}

static bool has_name(const char *path, size_t length, const char *job_name)
{
    if (!job_name || !ends_with(path, length, job_name))
        return false;
    size_t folder_length = length - strlen(job_name);
    return folder_length == 0 || path[folder_length - 1] == '/';
}

size_t command_path_length(const char *command, const char *job_name)
{
    size_t first_space = strcspn(command, " ");
    for (size_t end = first_space;; end += 1 + strcspn(command + end + 1, " ")) {
        if (has_extension(command, end) || has_name(command, end, job_name))
            return end;
        if (!command[end] || command[end + 1] == '-' || command[end + 1] == '/')
            return first_space;
    }
}

size_t command_length_to_keep(const char *command, const char *job_name, const char *work_dir)
{
    size_t length = command_path_length(command, job_name);
    if (has_extension(command, length) && has_name(command, length, job_name))
        return length;
    const char *rest = work_dir ? after_prefix(command, work_dir) : NULL;
    rest = rest && *rest == '/' ? rest : command;
    return (size_t)(rest - command) + strcspn(rest, " ");
}
