/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What this release leaves on disk, a later one must read. Each frozen sample in tests/data is read
 * and written again, so a key that is renamed or dropped is missed by name. */
#include "tests/unit/support.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/root/spool/state.h"
#include "shared/user/history/history.h"
#include "shared/user/run/work.h"

#define STORE "tests/data/format-1-extended/store/17001/v1"
#define PROFILED "tests/data/format-1-profile/store/17001/v1"
#define STATE "tests/data/state-2"

/* Each piece of `frozen` between two `separators` must be such a piece of `again`. */
static void expect_every_piece(const char *frozen, const char *again, const char *separators)
{
    char *pieces = TEXT("\n%s\n", again);
    for (char *at = pieces; (at = strpbrk(at, separators)); at++)
        *at = '\n';
    for (char *rest = TEXT("%s", frozen), *piece; (piece = strsep(&rest, separators));)
        if (*piece)
            assert_contains(pieces, TEXT("\n%s\n", piece));
}

static glob_t files_like(const char *pattern, size_t count)
{
    glob_t files;
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, count);
    return files;
}

/* The line that says when it was captured is in the writer's time zone. */
static const char *without_date(const char *capture)
{
    char *text = TEXT("%s", capture);
    for (char *at = text; (at = strstr(at, "\ncaptured ")); at++)
        memset(at + 1, '\n', strcspn(at + 1, "\n"));
    return text;
}

TEST(no_key_of_a_frozen_capture_is_lost)
{
    glob_t files = files_like("{" STORE "," PROFILED "}/jobs/0/0/{*.txt,*.nodes/*}", 20);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *frozen = read_text(files.gl_pathv[i]), *again = "";
        const struct reading *reading = read_capture(frozen);
        assert_true(reading->clean);
        for (size_t j = 0; j < reading->capture.count; j++)
            again = TEXT("%s%s", again, written(&reading->capture.snapshots[j]));
        expect_every_piece(without_date(frozen), again, "\n");
    }
    globfree(&files);
}

TEST(a_history_in_the_released_encoding_is_refused)
{
    glob_t files = files_like(STORE "/work/*/*/*.runs", 15);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *text = read_text(files.gl_pathv[i]);
        struct work_history history = {0};
        assert_false(history_decode(&history, text, strlen(text)));
        assert_int_equal(history.count, 0);
    }
    globfree(&files);
}

/* A history that is marked whole is not made again, so under another key its kills are forgotten.
 */
TEST(a_kind_of_work_keeps_the_key_of_its_frozen_history)
{
    struct work work;
    work_of_run(&work, only_run(read_text(STORE "/jobs/0/0/9.1798581499-1798581500.txt")));
    glob_t files = files_like(TEXT(STORE "/work/*/%016" PRIx64 "/*.runs", work.key), 4);
    globfree(&files);
}

/* The members of the state's first save, a line each. */
static const char *members_in(int spool)
{
    struct save_header header;
    int fd = openat(spool, "373." SUFFIX_STATE, O_RDONLY);
    assert_true(file_read_at(fd, &header, 0, sizeof header));
    char *body = arena_alloc(&test_arena, header.length + 1, 1);
    assert_true(file_read_at(fd, body, sizeof header, header.length));
    close(fd);
    for (size_t i = 0; i < header.length; i++)
        if (!body[i])
            body[i] = '\n';
    body[header.length] = '\0';
    return body;
}

TEST(no_member_of_a_frozen_state_is_lost)
{
    static struct job job;
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        skip();
    char path[] = "/tmp/spool.XXXXXX";
    int frozen = folder_open(AT_FDCWD, STATE), spool = folder_open(AT_FDCWD, mkdtemp(path));
    assert_true(state_load(&job, frozen, 373));
    assert_int_equal(job.meter.state.steps_run, 3);
    job.saves = 0;
    assert_true(state_save(&job, spool));
    const char *again = members_in(spool);
    job_free(&job);
    state_remove(spool, 373);
    assert_int_equal(rmdir(path), 0);
    expect_every_piece(members_in(frozen), again, "\n");
    close(frozen);
    close(spool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(no_key_of_a_frozen_capture_is_lost),
        CASE(a_history_in_the_released_encoding_is_refused),
        CASE(a_kind_of_work_keeps_the_key_of_its_frozen_history),
        CASE(no_member_of_a_frozen_state_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
