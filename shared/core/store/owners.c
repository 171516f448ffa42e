/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/store/owners.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/core/util/files.h"
#include "shared/core/util/units.h"

#define IDS_PER_FILE 10000
/* Whom an NFS server with root_squash takes root for. */
#define NOBODY 65534

static struct short_text file_of(int64_t job_id)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%" PRId64, job_id / IDS_PER_FILE);
    return name;
}

/* In a store that everybody may write to, a user could have made it. */
static int open_folder(int store, uid_t *owner)
{
    struct stat status;
    int folder = file_open_at(store, OWNERS_FOLDER, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (folder < 0)
        return -1;
    if (fstat(folder, &status) == 0 && (status.st_uid == 0 || status.st_uid == NOBODY) &&
        !(status.st_mode & (S_IWGRP | S_IWOTH))) {
        *owner = status.st_uid;
        return folder;
    }
    close(folder);
    errno = EPERM;
    return -1;
}

static void make_folder(int store)
{
    struct stat status;
    if (fstat(store, &status) < 0 || status.st_uid != 0 || (status.st_mode & S_IWOTH) ||
        mkdirat(store, OWNERS_FOLDER, 0700) < 0)
        return;
    int folder = folder_open(store, OWNERS_FOLDER);
    if (folder < 0)
        return;
    if (fchown(folder, (uid_t)-1, status.st_gid) < 0 || fchmod(folder, 02750) < 0)
        unlinkat(store, OWNERS_FOLDER, AT_REMOVEDIR);
    close(folder);
}

struct short_text store_user_folder(uid_t uid)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%u", uid);
    return name;
}

void owners_note(int store, int64_t job_id, uid_t uid)
{
    uid_t owner = 0;
    int folder = open_folder(store, &owner);
    if (folder < 0 && errno == ENOENT) {
        make_folder(store);
        folder = open_folder(store, &owner);
    }
    if (folder < 0)
        return;
    mode_t mask = umask(027);
    int fd = openat(folder, file_of(job_id).text,
                    O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0640);
    umask(mask);
    if (fd >= 0) {
        /* With a mark at both ends, a line that was torn cannot pass for a whole one. */
        dprintf(fd, "\n%" PRId64 "=%u;", job_id, uid);
        close(fd);
    }
    close(folder);
}

static size_t search(const struct buffer *text, int64_t job_id, uid_t found[OWNERS_MAX_FOUND])
{
    char start[32];
    size_t length = (size_t)snprintf(start, sizeof start, "\n%" PRId64 "=", job_id), count = 0;
    const char *end = text->bytes + text->length;
    for (const char *at = text->bytes; (at = memmem(at, (size_t)(end - at), start, length));) {
        at += length;
        maybe_int uid = units_take_count(&at);
        bool is_new = uid.known && uid.value < UINT32_MAX && *at == ';';
        for (size_t i = 0; i < count; i++)
            is_new &= found[i] != uid.value;
        if (is_new && count == OWNERS_MAX_FOUND)
            return 0;
        if (is_new)
            found[count++] = (uid_t)uid.value;
    }
    return count;
}

size_t owners_find(int store, int64_t job_id, uid_t found[OWNERS_MAX_FOUND])
{
    uid_t owner = 0;
    int folder = open_folder(store, &owner);
    if (folder < 0)
        return 0;
    struct buffer text = {0};
    bool whole = file_read_owned(&text, folder, file_of(job_id).text, owner, STORE_FILE_MAX_BYTES);
    size_t count = whole ? search(&text, job_id, found) : 0;
    free(text.bytes);
    close(folder);
    return count;
}

void owners_prune(int store, int64_t cutoff)
{
    uid_t owner = 0;
    int folder = open_folder(store, &owner);
    if (folder < 0)
        return;
    struct arena arena = {0};
    struct listing listing;
    folder_list_at(&listing, &arena, folder, ".");
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        struct stat status;
        if (units_parse_count(name).known &&
            fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mtime < cutoff)
            unlinkat(folder, name, 0);
    }
    arena_free(&arena);
    close(folder);
}

/* The owner changes last, so that another node never finds the user's folder half made, and the
 * next job completes one that was left so. */
static void make_user_folder(int store, gid_t staff, uid_t uid)
{
    struct short_text name = store_user_folder(uid);
    struct stat status;
    if (fstatat(store, name.text, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (status.st_uid == uid)
            return;
    } else if (mkdirat(store, name.text, 0700) < 0 && errno != EEXIST) {
        return;
    }
    int folder = folder_open(store, name.text);
    if (folder < 0)
        return;
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
        (fchown(folder, (uid_t)-1, staff) < 0 || fchmod(folder, 02750) < 0 ||
         fchown(folder, uid, (gid_t)-1) < 0))
        unlinkat(store, name.text, AT_REMOVEDIR);
    close(folder);
}

int store_prepare(const char *store, uid_t uid)
{
    int fd = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && !(status.st_mode & S_IWOTH))
        make_user_folder(fd, status.st_gid, uid);
    return fd;
}
