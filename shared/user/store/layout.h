/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names in a user's folder of the store. docs/format.md has the layout. */
#ifndef SRECEIPT_SHARED_USER_STORE_LAYOUT_H
#define SRECEIPT_SHARED_USER_STORE_LAYOUT_H

#include <sys/types.h>
#include <time.h>

#include "shared/core/store/owners.h"
#include "shared/core/util/base.h"
#include "shared/core/util/units.h"

#define STORE_ROOT "v1"
#define STORE_JOBS STORE_ROOT "/jobs"
#define STORE_DAYS STORE_ROOT "/days"
/* While this exists, every run is in the index of days. */
#define STORE_DAYS_COMPLETE STORE_DAYS "/complete"

#define STORE_PACKS STORE_ROOT "/packs"
#define STORE_TOTALS STORE_ROOT "/totals"
/* Holds what pack and prune could make no sense of, under its path from STORE_ROOT. */
#define STORE_DAMAGED STORE_ROOT "/damaged"

#define STORE_PACK_SUFFIX ".tar"
#define STORE_INDEX_SUFFIX ".index"
#define STORE_PARTS_SUFFIX ".nodes"
#define STORE_MEMBERS_SUFFIX ".members"
#define STORE_BUCKET_SIZE 100
#define STORE_BUCKETS_PER_SHELF 1000
#define STORE_CAPTURE_MAX_BYTES ((size_t)1 << 20)

struct store_path {
    char text[512];
};

struct store_path store_path_of(const char *format, ...) PRINTF_LIKE(1, 2);

/* A file's name, taken apart. */
struct store_name {
    int64_t job_id;
    char member_mark; /* '_' in an array, '+' in a heterogeneous job, else 0 */
    int64_t group_id;
    int64_t member;
    const char *node; /* of a part; NULL for a head */
    int64_t start;
    maybe_int end; /* unknown while the run is unfinished */
};

/* Paths start in the user's folder. */
struct store_path store_bucket_path(int64_t bucket);
struct store_path store_parts_path(int64_t job_id);
struct store_path store_members_path(int64_t group_id);
struct store_path store_day_path(time_t when);
struct store_path store_file_path(const struct store_name *name);

/* Reads the name of a head's file. */
bool store_name_parse(struct store_name *name, const char *text);
/* Reads only the start and end, which a part's name has too. */
bool store_span_parse(struct store_name *name, const char *text);
/* Reads the whole path of a head or a part, which must stand where its job's id puts it. For a
 * part, `node` points to the file's own name in `path`. */
bool store_path_parse(struct store_name *name, const char *path);

/* What a pack holds, as its name says. The ids include those of its jobs' arrays. */
struct pack_span {
    int64_t first_id;
    int64_t last_id;
    int64_t start;
    int64_t end;
};

/* `unique` tells packs of one span apart. */
struct store_path store_pack_name(const struct pack_span *span, uint64_t unique);
bool store_pack_name_parse(struct pack_span *span, const char *text);
struct store_path store_index_name(const char *pack_name);

#endif
