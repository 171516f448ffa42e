/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making and removing packs. A failure fails the work, and leaves nothing half made. */
#ifndef SRECEIPT_CLI_MAINTENANCE_PACK_WRITER_H
#define SRECEIPT_CLI_MAINTENANCE_PACK_WRITER_H

#include "cli/maintenance/job_files.h"

/* Set `work`, and leave the rest zeroed. */
struct pack_writer {
    struct folder_work *work;
    size_t size; /* 0 while no pack is begun */
    struct pack_span span;
    FILE *out;
    char buffer[64 * KIB];
    uint64_t unique;
    struct store_path path; /* of the temporary file, and in the end of the pack */
};

/* Jobs come in the order of their ids, and each job's files together. */
bool pack_writer_add(struct pack_writer *writer, const struct job_file *file);

/* Syncs the pack, if one is begun, and gives it its name. The writer can then begin another. */
bool pack_writer_publish(struct pack_writer *writer);
void pack_writer_abandon(struct pack_writer *writer);

/* Makes the bytes of a sound pack's index. `work` may be NULL. */
void pack_compose_index(struct buffer *index, struct folder_work *work, struct pack *pack);
/* Writes the index of the pack at `path` afresh, from the pack itself. */
void pack_write_index(struct folder_work *work, const char *path);

/* Its path from the user's folder. */
struct store_path pack_path(const struct pack *pack);
bool pack_remove(struct folder_work *work, const struct pack *pack);

bool sync_folder(int parent, const char *path);

#endif
