/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For the fuzzers of the store's files, which work in the folder that FUZZ_FOLDER names. */
#ifndef SRECEIPT_FUZZ_FILES_H
#define SRECEIPT_FUZZ_FILES_H

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/find_runs.h"
#include "cli/report/sums.h"
#include "shared/user/encoding/compact.h"
#include "tests/fuzz/fuzz.h"

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

static inline void put_file(const char *path, const void *bytes, size_t length)
{
    require(chdir(must(getenv("FUZZ_FOLDER"))) == 0);
    unlink(path);
    int fd = creat(path, 0600);
    require(fd >= 0 && file_write(fd, bytes, length) && close(fd) == 0);
}

static inline char *copy_of(const uint8_t *data, size_t size)
{
    return memcpy(must(malloc(size + !size)), data, size);
}

/* Makes the last bytes the seal of those before them. */
static inline void reseal(char *bytes, size_t length, uint64_t layout)
{
    struct encoder encoder = {0};
    compact_seal(&encoder, 0, layout);
    size_t seal = encoder.out.length;
    encoder.out.length = 0;
    if (length >= seal && buffer_append(&encoder.out, bytes, length - seal)) {
        compact_seal(&encoder, 0, layout);
        memcpy(bytes, encoder.out.bytes, length);
    }
    free(encoder.out.bytes);
}

static inline void use_run(void *context, const struct run *run, size_t order)
{
    (void)context, (void)order;
    struct arena arena = {0};
    struct run copy;
    require(run_copy(&copy, &arena, run));
    sums_of(&copy, &(struct policy){0});
    arena_free(&arena);
}

static inline void report_on_pack(const char *path)
{
    pack_scan_file(&(struct scan){.visit = use_run, .summaries = true, .quiet = true}, path, 0);
}

#endif
