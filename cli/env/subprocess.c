#include "cli/env/subprocess.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOT_RUN 125

int subprocess_run(struct buffer *output, const char *const arguments[], unsigned seconds)
{
    return subprocess_run_up_to(output, arguments, seconds, MIB);
}

int subprocess_run_up_to(struct buffer *output, const char *const arguments[], unsigned seconds,
                         size_t max_bytes)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        alarm(seconds);
        /* Slurm's commands fold their help to this width. */
        setenv("COLUMNS", "2000", 1);
        if (dup2(ends[1], STDOUT_FILENO) >= 0 && dup2(ends[1], STDERR_FILENO) >= 0)
            execvp(arguments[0], (char *const *)arguments);
        _exit(NOT_RUN);
    }
    close(ends[1]);
    bool whole = file_read(output, ends[0], max_bytes);
    close(ends[0]);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || !whole || !WIFEXITED(status))
        return -1;
    return WEXITSTATUS(status) == NOT_RUN ? -1 : WEXITSTATUS(status);
}
