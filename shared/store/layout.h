/* The names in a user's folder of the store. docs/format.md has the layout. */
#ifndef SRECEIPT_SHARED_STORE_LAYOUT_H
#define SRECEIPT_SHARED_STORE_LAYOUT_H

#include <time.h>

#include "shared/util/maybe.h"

#define STORE_ROOT "v1"
#define STORE_JOBS STORE_ROOT "/jobs"
#define STORE_DAYS STORE_ROOT "/days"
/* While this exists, every run is in the index of days. */
#define STORE_DAYS_COMPLETE STORE_DAYS "/complete"

#define STORE_PARTS_SUFFIX ".nodes"
#define STORE_MEMBERS_SUFFIX ".members"
#define STORE_BUCKET_SIZE 100
/* A file in the store holds one node's snapshots today, and may hold many once they are packed. */
#define STORE_FILE_MAX_BYTES ((size_t)16 << 20)

struct store_path {
    char text[512];
};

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

#endif
