/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the unit tests share. Memory comes from one arena that lasts until the program ends. */
#ifndef SRECEIPT_TEST_SUPPORT_H
#define SRECEIPT_TEST_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "shared/user/run/run.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE cmocka_unit_test

#define assert_known(number, wanted) assert_int_equal(int_or(number, -1), wanted)
#define assert_unknown(number) assert_false((number).known)
#define assert_contains(text, part) assert_contains_at(text, part, __FILE__, __LINE__)

void assert_contains_at(const char *text, const char *part, const char *file, int line);

extern struct arena test_arena;

#define TEXT(...) arena_printf(&test_arena, __VA_ARGS__)

/* The same numbers in every run. */
int64_t random_below(int64_t limit);

const char *read_text(const char *path);
const char *replaced(const char *text, const char *part, const char *by);
const char *written(const struct snapshot *snapshot);

struct reading {
    bool clean;
    char warnings[4096];
    struct capture capture;
    struct runs runs;
};

#define TEST_NOW 2000000000

/* Parses and summarises, as the file "f" at TEST_NOW. */
const struct reading *read_bytes(const char *bytes, size_t length);
const struct reading *read_capture(const char *text);
/* Fails unless the text holds one run and gives no warning. */
const struct run *only_run(const char *text);

/* A finished one-node job as scontrol prints it, from which tests make their variants. */
extern const char plain_record[];

/* One of our own snapshots of that job on `node`, which started at `start` and ran for an hour. */
struct snapshot sample_snapshot(enum snapshot_kind kind, const char *node, int64_t start);
/* Makes it the snapshot of a node that is not the job's first. */
void make_part(struct snapshot *snapshot);
void set_key(struct snapshot *snapshot, const char *key, const char *value);

#endif
