/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of one job, in memory, on their way into or out of a pack. */
#ifndef SRECEIPT_CLI_MAINTENANCE_JOB_FILES_H
#define SRECEIPT_CLI_MAINTENANCE_JOB_FILES_H

#include "cli/maintenance/maintenance.h"
#include "cli/read/user_scan.h"

struct job_file {
    struct tar_file file;
    struct store_name name; /* without its node */
    bool is_part;
    const char *bytes;
    bool is_loose;
    ino_t inode; /* of a loose one */
};

/* A zeroed one is empty. */
struct job_files {
    struct arena arena;
    struct buffer buffer;
    struct job_file *items;
    size_t count;
    size_t capacity;
    size_t extent; /* in a pack */
};

/* Calls `each` for the loose captures of a job, whose files start at that entry of the bucket's
 * listing. Stops with false when `each` does, or a folder cannot be listed. */
bool each_loose_file(struct place *bucket, size_t first_entry,
                     bool (*each)(void *context, struct place *place,
                                  const struct folder_entry *entry, const struct store_name *name),
                     void *context);

void job_files_add(struct job_files *files, struct job_file file);

/* These two fail the work if a file cannot be read, and return false. */
bool job_files_add_packed(struct job_files *files, struct folder_work *work,
                          const struct pack *pack, const struct pack_entry *entry);
/* What has gone, is too large, or is no plain file of the user's, is skipped. */
bool job_files_add_loose(struct job_files *files, struct place *place, const char *name,
                         const struct store_name *parsed);

/* Puts the heads first. Of two files of one name, keeps the loose one, or else the newer. */
void job_files_settle(struct job_files *files);

void job_files_clear(struct job_files *files);
void job_files_free(struct job_files *files);

#endif
