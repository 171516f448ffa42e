/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/stand_in_site.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/core/util/clock.h"
#include "shared/core/util/files.h"

#define OPEN_FOLDERS 16

static const char *root;
static time_t started_at;
static int64_t skipped_ms;
static const char *stored;

static int64_t skipping_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    bool is_time = clock != CLOCK_THREAD_CPUTIME_ID && clock != CLOCK_PROCESS_CPUTIME_ID;
    return now.tv_sec * USEC_PER_SEC + now.tv_nsec / 1000 + (is_time ? skipped_ms * 1000 : 0);
}

void site_skip_ms(int64_t milliseconds)
{
    skipped_ms += milliseconds;
}

const char *site_path(const char *name)
{
    return TEXT("%s/%s", root, name);
}

/* By rename, since a recorder may be reading it. */
void site_write(const char *name, const char *text)
{
    int fd = open(site_path("draft"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    assert_true(file_write(fd, text, strlen(text)));
    close(fd);
    assert_int_equal(rename(site_path("draft"), site_path(name)), 0);
}

int site_begin(void **state)
{
    (void)state;
    root = mkdtemp(TEXT("/tmp/site.XXXXXX"));
    skipped_ms = 0;
    clock_replace(skipping_clock);
    started_at = now_epoch();
    site_write("log", "result\n");
    site_write("queries", "");
    site_write("sreceipt-query", "#!/bin/sh\ncd \"${0%/*}\"; echo >>queries; . ./answer\n");
    /* This program is in the build's folder tests. */
    char *self = realpath("/proc/self/exe", NULL);
    const char *deliver = TEXT("%s/../sreceipt-deliver", dirname(self));
    free(self);
    assert_int_equal(symlink(deliver, site_path("sreceipt-deliver")), 0);
    controller_gives(site_record("RUNNING"));
    return mkdir(site_path("store"), 0755);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int site_end(void **state)
{
    (void)state;
    clock_replace(NULL);
    return nftw(root, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

struct snapshot site_record(const char *state)
{
    bool has_ended = phase_of_state(state) == PHASE_ENDED;
    struct snapshot record =
        sample_snapshot(has_ended ? SNAPSHOT_END : SNAPSHOT_START, "n1", started_at);
    record.usage = (struct node_usage){.node = "n1"};
    record.captured_at = known_int(now_epoch());
    record.submit_at = known_int(started_at - 10);
    record.end_at = has_ended ? record.captured_at : UNKNOWN_INT;
    set_key(&record, "JobState", state);
    set_key(&record, "UserId", TEXT("user1(%u)", getuid()));
    set_key(&record, "BatchHost", "n1");
    set_key(&record, "RunTime", TEXT("%s", units_slurm_duration(now_epoch() - started_at).text));
    return record;
}

void controller_gives(struct snapshot record)
{
    site_write("answer", TEXT("cat <<'END'\n%sEND\n", written(&record)));
}

void controller_refuses(const char *reason)
{
    site_write("answer", TEXT("echo '%s'; exit 1\n", reason));
}

size_t controller_queries(void)
{
    return strlen(read_text(site_path("queries")));
}

static int add_capture(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    if (type == FTW_F && path[place->base] != '.' && text_is(strrchr(path, '.'), ".txt"))
        stored = TEXT("%s%s", stored, read_text(path));
    return 0;
}

const char *site_captures(void)
{
    stored = "";
    nftw(site_path("store"), add_capture, OPEN_FOLDERS, FTW_PHYS);
    return stored;
}

const struct runs *site_runs(void)
{
    static const struct runs none;
    if (!*site_captures())
        return &none;
    const struct reading *reading = read_capture(stored);
    assert_string_equal(reading->warnings, "");
    return &reading->runs;
}

const struct run *site_only_run(void)
{
    const struct runs *runs = site_runs();
    assert_int_equal(runs->count, 1);
    return &runs->items[0];
}

const char *site_spooled(const char *node)
{
    struct listing listing = {0};
    const char *names = "";
    folder_list_at(&listing, &test_arena, AT_FDCWD, site_path(TEXT("spool/%s", node)));
    for (size_t i = 0; i < listing.count; i++)
        if (!text_is(listing.entries[i].name, "lock"))
            names = TEXT("%s%s ", names, listing.entries[i].name);
    return names;
}
