/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A scan's work in one folder that has the layout of a user's folder in the store, and its packs.
 * A job is in one of them, unless `sreceipt pack` is at work or was killed; then its files may be
 * in several, and loose too. */
#ifndef SRECEIPT_CLI_READ_USER_SCAN_H
#define SRECEIPT_CLI_READ_USER_SCAN_H

#include "cli/read/scan.h"
#include "shared/user/store/pack.h"

struct user_scan {
    struct scan *scan;
    int fd;                   /* negative for a lone folder of captures, which has no packs */
    const char *path;         /* for messages */
    struct delivery delivery; /* with a selection; its owner is unknown for a copy */
    bool is_only_one;         /* the scan has no other user's folder at this time */
    struct walk walk;
    _Atomic int64_t faults; /* counts user_scan_note_unread */
};

/* Starts its walk afresh. What that refuses fails the scan. */
void user_scan_begin(struct user_scan *user);

/* Advice on a user's runs must know if any scan has left one of them out, or `prune` has. */
void user_scan_note_unread(struct user_scan *user);
bool user_may_have_unread_runs(int64_t uid);

#define PACK_IS_DAMAGED "cut short or damaged; \"sreceipt pack\" mends it"

bool pack_entry_is_selected(const struct pack_entry *entry, const struct selection *selection);

/* Fails the scan, with the reason for which packed_files_open has. */
void pack_report_job(struct scan *scan, const struct pack *pack, const struct pack_entry *entry);

/* Adds the job's snapshots to the reader's capture. False if some are damaged or unreadable. On
 * NFS, an open pack ends when another host removes it. That sets `*has_gone`, and is a fault only
 * if `has_gone` is NULL. */
bool pack_parse_job(struct scan *scan, struct reader *reader, const struct pack *pack,
                    const struct pack_entry *entry, atomic_bool *has_gone);

#define EVERY_PACK ((struct pack_span){0, INT64_MAX, 0, INT64_MAX})

struct packs {
    struct pack *items;
    size_t count;
    int64_t middle_id; /* half of those that were wanted start before it */
};

/* Opens those whose span overlaps `wanted`, as they all were at one moment. Any that cannot be
 * opened, or is damaged, fails the scan. */
void packs_open(struct packs *packs, struct user_scan *user, struct pack_span wanted);
/* The same in the scan's walk. False, with none open, if their tables exceed `quota`. */
bool packs_open_within(struct packs *packs, struct user_scan *user, struct pack_span wanted,
                       struct quota *quota);
/* Says that packs are left out for that reason. */
void packs_refuse(struct user_scan *user, const struct quota *quota);
void packs_close(struct packs *packs);

/* Calls `each` for every job that two of them share. */
void packs_each_shared_job(const struct packs *packs,
                           void (*each)(void *context, size_t one, size_t other, int64_t job_id),
                           void *context);

#endif
