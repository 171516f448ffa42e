/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/checks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/env/pilot.h"
#include "cli/env/site.h"
#include "shared/user/store/layout.h"
#include "shared/user/text/human.h"

#define MAX_NAMED 20

/* Whoever can write to a folder above the store can put another in its place. */
static void check_ancestors(const char *store)
{
    char *path = realpath(store, NULL);
    for (char *slash; path && (slash = strrchr(path, '/')) && slash > path;) {
        struct stat status;
        *slash = '\0';
        if (stat(path, &status) == 0 && (status.st_mode & S_IWOTH) && !(status.st_mode & S_ISVTX)) {
            finding_say(FINDING_FAULT, "store-ancestor",
                        "anybody can replace the store, since they can write to %s", path);
            finding_fix("chmod o-w %s", path);
        }
    }
    free(path);
}

static void check_modes(const struct store *store)
{
    struct stat status;
    if (fstat(store->fd, &status) < 0)
        return;
    unsigned mode = status.st_mode & 07777;
    bool open_to_all = mode & S_IWOTH;
    if (open_to_all && (mode & 03000) != 03000) {
        finding_say(FINDING_FAULT, "store-mode", "the store has mode %04o: %s", mode,
                    mode & S_ISVTX ? "support staff cannot read new users' folders"
                                   : "users can move each other's folders");
        finding_fix("chmod 3777 %s    (755 will do, unless root is squashed)", store->path);
    } else if (!(mode & S_IXOTH)) {
        finding_say(FINDING_FAULT, "store-mode",
                    "the store has mode %04o: users cannot reach their folders", mode);
        finding_fix("chmod 755 %s", store->path);
    } else {
        finding_say(FINDING_OK, "store", "the store %s has mode %04o; its group is %u", store->path,
                    mode, status.st_gid);
    }
    check_ancestors(store->path);
}

/* Captures are written as their users, who may not use the blocks that are kept in reserve. */
static void check_room(const struct store *store)
{
    struct statvfs disk;
    if (statvfs(store->path, &disk) < 0)
        return;
    if (disk.f_flag & ST_RDONLY) {
        finding_say(geteuid() ? FINDING_NOTE : FINDING_FAULT, "store-read-only",
                    "the store is mounted read-only on this host");
        finding_fix("mount it writable on compute nodes, and where prune runs");
    } else if ((disk.f_blocks && !disk.f_bavail) || (disk.f_files && !disk.f_favail)) {
        finding_say(FINDING_FAULT, "store-full",
                    "the store has no %s left, so captures wait on their nodes",
                    disk.f_blocks && !disk.f_bavail ? "space" : "inodes");
        finding_fix("give it more, or free some: sreceipt prune --older-than 90d");
    }
}

/* Under root_squash, either users make their own folders, or the admin has made them. */
static void check_folder_making(const struct store *store, size_t folder_count)
{
    if (geteuid() != 0 || access(store->path, W_OK) == 0 || errno != EACCES)
        return;
    if (folder_count) {
        finding_say(
            FINDING_OK, "folders-premade",
            "root is squashed here, so the store serves the %zu user%s whose folders were made",
            folder_count, human_plural((int64_t)folder_count));
        return;
    }
    finding_say(FINDING_FAULT, "folders-absent",
                "root cannot make users' folders in %s, and it has none", store->path);
    finding_fix("on the file server, make a folder for each uid, or: chmod 3777 %s", store->path);
}

static bool check_user_folder(const struct store *store, uid_t uid)
{
    struct stat status;
    if (fstatat(store->fd, store_user_folder(uid).text, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return true;
    if (!S_ISDIR(status.st_mode) || status.st_uid != uid) {
        finding_say(FINDING_FAULT, "folder-owner",
                    "%s/%u was made by uid %u%s, so the captures of uid %u wait in the spool",
                    store->path, uid, status.st_uid,
                    S_ISDIR(status.st_mode) ? "" : " and is no folder", uid);
        finding_fix("mv -T %s/%u %s/refused-%u", store->path, uid, store->path, uid);
        return false;
    }
    if (!(status.st_mode & (S_IRWXO | S_IWGRP)))
        return true;
    finding_say(FINDING_FAULT, "folder-mode", "%s/%u has mode %04o, and is open to other users",
                store->path, uid, status.st_mode & 07777);
    finding_fix("chmod 2750 %s/%u", store->path, uid);
    return false;
}

/* A folder keeps the group that it was made with. Its owner may have closed it on purpose. */
static void check_staff_can_read(const struct store *store, const struct uids *users)
{
    struct stat top, status;
    int64_t closed = 0;
    uid_t example = 0;
    if (fstat(store->fd, &top) < 0)
        return;
    for (size_t i = 0; i < users->count; i++) {
        struct short_text name = store_user_folder(users->items[i]);
        if (fstatat(store->fd, name.text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (status.st_gid != top.st_gid || (~status.st_mode & (S_IRGRP | S_IXGRP)))) {
            closed++;
            example = users->items[i];
        }
    }
    if (!closed)
        return;
    finding_say(FINDING_NOTE, "folders-closed",
                "group %u cannot read %" PRId64
                " folder%s in the store, so its reports are partial",
                top.st_gid, closed, human_plural(closed));
    finding_fix("for each, such as: chgrp -hR %u %s/%u && chmod 2750 %s/%u", top.st_gid,
                store->path, example, store->path, example);
}

static void check_newest(const struct store *store, const struct uids *users)
{
    maybe_int newest = recent_capture(store, users, ANY_CAPTURE).at;
    int64_t age = max(0, time(NULL) - newest.value);
    if (newest.known)
        finding_say(age < SEC_PER_DAY ? FINDING_OK : FINDING_NOTE, "newest",
                    "the newest capture that you may read is %s old", human_duration(age).text);
    else
        finding_say(FINDING_NOTE, "no-captures",
                    "you can read no capture from the last four weeks");
    if (!newest.known || age >= SEC_PER_DAY)
        finding_fix("run \"srun true\"%s; if none appears, look for \"sreceipt\" in slurmd's log",
                    pilot_in_words() ? " inside the pilot" : "");
}

void check_store(void)
{
    const struct store *store = store_open(false);
    if (!store && site_store()) {
        finding_say(FINDING_FAULT, "store-missing", "cannot open the store %s: %s", site_store(),
                    strerror(errno));
        finding_fix("on a filesystem that all nodes share: install -d -m 755 -g STAFF_GROUP %s",
                    site_store());
    }
    if (!store)
        return;
    check_modes(store);
    check_room(store);
    struct uids users;
    size_t sound = 0;
    store_users(&users, &check_arena, store);
    for (size_t i = 0; i < users.count && i - sound < MAX_NAMED; i++)
        if (check_user_folder(store, users.items[i]))
            users.items[sound++] = users.items[i];
    check_folder_making(store, users.count);
    users.count = sound;
    check_staff_can_read(store, &users);
    check_newest(store, &users);
}
