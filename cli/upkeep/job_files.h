/* The files of one job, in memory, on their way into or out of a pack. */
#ifndef SRECEIPT_CLI_UPKEEP_JOB_FILES_H
#define SRECEIPT_CLI_UPKEEP_JOB_FILES_H

#include "cli/read/packed_job.h"
#include "cli/upkeep/tree.h"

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

/* These two fail the work if a file cannot be read, and return false. */
bool job_files_add_packed(struct job_files *files, struct upkeep *upkeep, const struct pack *pack,
                          const struct pack_entry *entry);
/* A file that has gone, or whose name a pack cannot hold, is false too, but no failure. */
bool job_files_add_loose(struct job_files *files, struct place *place, const char *name);

/* Puts the heads first. Of two files of one name, keeps the loose one, or else the newer. */
void job_files_settle(struct job_files *files);

void job_files_clear(struct job_files *files);
void job_files_free(struct job_files *files);

#endif
