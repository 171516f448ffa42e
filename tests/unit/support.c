/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/support.h"

#include "shared/user/foreign/foreign.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/core/util/files.h"

struct arena test_arena;

const char plain_record[] =
    "JobId=42 JobName=train\n"
    "   UserId=user1(1001) GroupId=users(100) MCS_label=N/A\n"
    "   Priority=1 Nice=0 Account=lab QOS=normal\n"
    "   JobState=COMPLETED Reason=None Dependency=(null)\n"
    "   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0\n"
    "   RunTime=01:00:00 TimeLimit=02:00:00 TimeMin=N/A\n"
    "   SubmitTime=2025-06-01T09:58:00 EligibleTime=2025-06-01T09:58:00\n"
    "   StartTime=2025-06-01T10:00:00 EndTime=2025-06-01T11:00:00 Deadline=N/A\n"
    "   Partition=main AllocNode:Sid=login:1\n"
    "   NodeList=n1\n"
    "   NumNodes=1 NumCPUs=8 NumTasks=1 CPUs/Task=8 ReqB:S:C:T=0:0:*:*\n"
    "   ReqTRES=cpu=8,mem=16G,node=1\n"
    "   AllocTRES=cpu=8,mem=16G,node=1\n"
    "   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*\n"
    "   MinCPUsNode=8 MinMemoryCPU=2G MinTmpDiskNode=0\n"
    "   OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)\n"
    "   Command=/home/user1/train.sh\n"
    "   WorkDir=/home/user1\n"
    "   StdErr=/home/user1/slurm-42.out\n"
    "   StdIn=/dev/null\n"
    "   StdOut=/home/user1/slurm-42.out\n";

void assert_contains_at(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in: %s\n", part, text ? text : "NULL");
    _fail(file, line);
}

int64_t random_below(int64_t limit)
{
    static unsigned short seed[3] = {7, 11, 13};
    return (int64_t)((uint64_t)nrand48(seed) << 31 | (uint64_t)nrand48(seed)) % limit;
}

const char *read_text(const char *path)
{
    struct buffer buffer = {0};
    int fd = open(path, O_RDONLY);
    assert_true(file_read(&buffer, fd, MIB));
    close(fd);
    const char *text = TEXT("%s", buffer.bytes);
    free(buffer.bytes);
    return text;
}

const char *replaced(const char *text, const char *part, const char *by)
{
    assert_contains(text, part);
    const char *done = "";
    for (const char *at; (at = strstr(text, part)); text = at + strlen(part))
        done = TEXT("%s%.*s%s", done, (int)(at - text), text, by);
    return TEXT("%s%s", done, text);
}

const char *written(const struct snapshot *snapshot)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    capture_write(out, snapshot);
    assert_int_equal(fclose(out), 0);
    const char *copy = TEXT("%s", text);
    free(text);
    return copy;
}

static void note_warning(void *reading, const char *message)
{
    char *all = ((struct reading *)reading)->warnings;
    snprintf(all + strlen(all), sizeof((struct reading *)reading)->warnings - strlen(all), "%s\n",
             message);
}

const struct reading *read_bytes(const char *bytes, size_t length)
{
    struct reading *reading = arena_alloc(&test_arena, 1, sizeof *reading);
    struct warnings warnings = {note_warning, reading};
    reading->clean =
        capture_parse_any(&reading->capture, &test_arena, bytes, length, "f", &warnings);
    reading->clean &=
        runs_summarise(&reading->runs, &test_arena, &reading->capture, TEST_NOW, &warnings);
    assert_true(reading->clean || *reading->warnings);
    return reading;
}

const struct reading *read_capture(const char *text)
{
    return read_bytes(text, strlen(text));
}

const struct run *only_run(const char *text)
{
    const struct reading *reading = read_capture(text);
    assert_string_equal(reading->warnings, "");
    assert_int_equal(reading->runs.count, 1);
    return reading->runs.items;
}

void make_part(struct snapshot *snapshot)
{
    snapshot->role = ROLE_PART;
    snapshot->ending = ENDING_NONE;
    snapshot->start_at = snapshot->end_at = UNKNOWN_INT;
}

void set_key(struct snapshot *snapshot, const char *key, const char *value)
{
    assert_true(record_set(&snapshot->record, &test_arena, key, value));
}

struct snapshot sample_snapshot(enum snapshot_kind kind, const char *node, int64_t start)
{
    struct snapshot snapshot = {
        .kind = kind,
        .cluster = "test",
        .job_id = known_int(42),
        .captured_at = known_int(kind == SNAPSHOT_START ? start : start + 3600),
        .submit_at = known_int(start - 120),
        .start_at = known_int(start),
        .usage = {.node = node,
                  .first_seen = known_int(start),
                  .cpus = known_int(8),
                  .mem_alloc_bytes = known_int(16 * GIB),
                  .threads_per_core = known_int(1)},
        .record = read_capture(plain_record)->capture.snapshots[0].record,
    };
    if (kind == SNAPSHOT_END) {
        snapshot.ending = ENDING_CONTROLLER;
        snapshot.end_at = snapshot.captured_at;
    } else {
        set_key(&snapshot, "JobState", "RUNNING");
    }
    if (kind == SNAPSHOT_START)
        return snapshot;
    struct node_usage *usage = &snapshot.usage;
    usage->measured_at = snapshot.captured_at;
    usage->cpu_source = usage->mem_source = SOURCE_CGROUP_V2;
    usage->cpu_us = known_int(7 * 3600 * USEC_PER_SEC);
    usage->mem_peak_bytes = usage->mem_peak_with_cache_bytes = known_int(12 * GIB);
    usage->oom_kills = usage->read_bytes = usage->write_bytes = known_int(0);
    usage->steps_run = known_int(1);
    usage->timeline = (struct timeline){known_int(1800), {[SERIES_CPU] = "6000,8000"}};
    return snapshot;
}
