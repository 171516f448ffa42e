/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The end of a job's log, and the Python source that a traceback in it names. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/core/util/files.h"
#include "shared/user/diagnose/log_progress.h"
#include "shared/user/diagnose/log_scan.h"
#include "shared/user/diagnose/log_tail.h"
#include "tests/fuzz/fuzz.h"

static const char *input;
static size_t input_size;

static char *read_source(const char *path)
{
    (void)path;
    return strndup(input, input_size);
}

static void count_progress(void)
{
    int fd = memfd_create("log", MFD_CLOEXEC);
    file_write(fd, input, input_size);
    struct run run = {.phase = PHASE_ENDED, .elapsed_s = known_int(3600)};
    struct log_progress progress = log_find_progress(fd, 0, &run, 0);
    close(fd);
    if (progress.done.value > int_or(progress.total, 100) || int_or(progress.needed_s, 3600) < 3600)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = (const char *)data;
    input_size = size;
    struct log_context context = {.job_id = 42, .failed = size % 2, .read_source = read_source};
    struct log_span line = log_scan(input, size, &context).line;
    if (line.offset + line.length > size ||
        (line.length && memchr(input + line.offset, '\n', line.length)))
        abort();
    struct log_span last[LOG_LAST_LINES];
    size_t count = log_tail_last_lines(&(struct log_tail){input, size, 0}, last);
    if (count && last[count - 1].offset + last[count - 1].length > size)
        abort();
    count_progress();
    return 0;
}
