/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pack: a tar archive of finished jobs' files, in the order of their ids. It never changes. Its
 * index says where each job is and has its runs' summaries, and may be missing or out of date. */
#ifndef SRECEIPT_SHARED_USER_STORE_PACK_H
#define SRECEIPT_SHARED_USER_STORE_PACK_H

#include "shared/core/util/files.h"
#include "shared/user/store/quota.h"
#include "shared/user/store/tar.h"

#define PACK_MAX_BYTES ((size_t)1 * GIB)
#define PACK_MAX_JOB_BYTES ((size_t)256 * MIB)
#define PACK_MAX_RUNS 65536
#define PACK_MAX_ID UINT32_MAX

/* Stands for a job that has parts and no head. */
#define PACK_MARK_HEADLESS 'n'

/* One head. The entries of a job follow each other, and share all from `offset` on. */
struct pack_entry {
    uint32_t job_id;
    uint32_t member_mark;
    uint32_t group_id;
    uint32_t member;
    int64_t start;
    int64_t end;
    uint32_t offset; /* of the job's files in the archive */
    uint32_t length;
    uint32_t summary_offset; /* after the table, in the index */
    uint32_t summary_length; /* 0 if the job's captures must be read instead */
};

struct pack {
    char *path; /* for messages; it ends with the pack's name */
    struct pack_span span;
    int fd;
    size_t size;
    struct pack_entry *entries;
    size_t count;
    bool is_damaged; /* the entries are of the files that could be found */
    int index_fd;    /* negative unless the index has summaries that this program can read */
};

/* Opens the pack at `path`, which is in `folder`. With an `owner`, only a plain file of theirs is
 * taken. The index stays open if its summaries have this layout. Its table counts against `quota`,
 * which may be NULL. False, with errno set, on a failure. */
bool pack_open(struct pack *pack, int folder, const char *path, maybe_int owner,
               uint64_t summary_layout, struct quota *quota);
/* Makes the entries and `is_damaged` from the archive itself, whatever its index says. They
 * then point to no summaries. */
bool pack_check(struct pack *pack);
void pack_close(struct pack *pack);

/* The first entry whose job has at least this id, or `count`. */
size_t pack_find(const struct pack *pack, int64_t job_id);
/* The first entry of that job, or NULL. */
const struct pack_entry *pack_entry_of(const struct pack *pack, int64_t job_id);
/* The first entry of the job after that of this one, or `count`. */
size_t pack_next_job(const struct pack *pack, size_t entry);

/* The files of one job, in turn. */
struct packed_files {
    int64_t job_id;
    const char *rest;
    const char *end;
    struct tar_file file;
    struct store_name name;
    const char *bytes;
};

/* Reads the job's files into `buffer`, and checks their headers. False, with errno set, if not;
 * after EBADMSG, those that are sound can still be taken. */
bool packed_files_open(struct packed_files *files, struct buffer *buffer, const struct pack *pack,
                       const struct pack_entry *entry);
bool packed_files_next(struct packed_files *files);

/* The index is a header, the table of entries, and each job's sealed summaries. It is a cache in
 * this machine's byte order. Whatever in it does not check out is read from the pack. */
#define PACK_INDEX_MAGIC UINT64_C(0x3178646974706372)

struct pack_index_header {
    uint64_t magic;
    uint64_t summary_layout;
    uint64_t pack_size;
    uint64_t index_size;
    uint64_t entry_count;
    uint64_t table_checksum;
};

#endif
