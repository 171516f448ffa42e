#include "cli/env/bounded.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/env/clock.h"
#include "cli/env/exit_status.h"
#include "cli/env/message.h"

#define PAUSE_MS 5
#define STREAM_COUNT 3
#define OUTPUT_MAX_BYTES (16 * MIB)

static enum bounded_end await(pid_t child, int64_t seconds)
{
    for (int64_t deadline_ms = monotonic_ms() + seconds * 1000; monotonic_ms() < deadline_ms;) {
        int status = 0;
        pid_t ended = waitpid(child, &status, WNOHANG);
        if (ended)
            return ended == child && status == 0 ? BOUNDED_SUCCEEDED : BOUNDED_FAILED;
        poll(NULL, 0, PAUSE_MS);
    }
    kill(child, SIGKILL);
    return BOUNDED_LATE;
}

static bool read_back(struct buffer *buffer, int fd)
{
    return lseek(fd, 0, SEEK_SET) == 0 && file_read(buffer, fd, OUTPUT_MAX_BYTES);
}

static enum bounded_end run_with(int (*work)(const void *context), const void *context,
                                 const int streams[STREAM_COUNT], int64_t seconds)
{
    signal(SIGCHLD, SIG_DFL);
    fflush(stdout);
    pid_t child = fork();
    if (child < 0) {
        print_error("cannot start a process: %s", strerror(errno));
        return BOUNDED_FAILED;
    }
    if (child > 0)
        return await(child, seconds);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        if (dup2(streams[fd], fd) < 0)
            _exit(EXIT_UNREADABLE);
    int status = work(context);
    _exit(fflush(stdout) == 0 && !ferror(stdout) ? status : EXIT_UNREADABLE);
}

/* Slurm starts MailProg with no standard input, whose number a new file would otherwise take. */
static int memory_file(void)
{
    int fd = memfd_create("sreceipt", MFD_CLOEXEC);
    if (fd < 0 || fd >= STREAM_COUNT)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STREAM_COUNT);
    close(fd);
    return moved;
}

enum bounded_end bounded_run(int (*work)(const void *context), const void *context,
                             const char *input, struct buffer *output, int64_t seconds)
{
    const int streams[STREAM_COUNT] = {memory_file(), memory_file(), memory_file()};
    enum bounded_end end = BOUNDED_FAILED;
    if (streams[STDOUT_FILENO] < 0 || streams[STDERR_FILENO] < 0 ||
        !file_write(streams[STDIN_FILENO], input, strlen(input)) ||
        lseek(streams[STDIN_FILENO], 0, SEEK_SET) < 0)
        print_error("cannot make a file in memory: %s", strerror(errno));
    else
        end = run_with(work, context, streams, seconds);

    struct buffer errors = {0};
    if (read_back(&errors, streams[STDERR_FILENO]))
        fwrite(errors.bytes, 1, errors.length, stderr);
    free(errors.bytes);
    if (!read_back(output, streams[STDOUT_FILENO]) && end == BOUNDED_SUCCEEDED)
        end = BOUNDED_FAILED;
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        close(streams[fd]);
    return end;
}
