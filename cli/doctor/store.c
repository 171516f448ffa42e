/* Whether the store keeps users apart, and captures are arriving in it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "cli/read/store_scan.h"
#include "shared/text/human.h"

#define MAX_NAMED 20
#define LOOK_BACK_DAYS 32

/* Whoever can write to a folder above the store can put another in its place. */
static void check_ancestors(const char *store)
{
    char *path = realpath(store, NULL);
    for (char *slash; path && (slash = strrchr(path, '/')) && slash > path;) {
        struct stat status;
        *slash = '\0';
        if (stat(path, &status) == 0 && (status.st_mode & S_IWOTH) && !(status.st_mode & S_ISVTX)) {
            doctor_say(FINDING_FAULT, "anybody can replace the store, since they can write to %s",
                       path);
            doctor_say(FINDING_FIX, "chmod o-w %s", path);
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
        doctor_say(FINDING_FAULT, "the store has mode %04o: %s", mode,
                   mode & S_ISVTX ? "support staff cannot read new users' folders"
                                  : "users can move each other's folders");
        doctor_say(FINDING_FIX, "chmod 3777 %s    (755 will do, unless root is squashed)",
                   store->path);
    } else if (!(mode & S_IXOTH)) {
        doctor_say(FINDING_FAULT, "the store has mode %04o: users cannot reach their folders",
                   mode);
        doctor_say(FINDING_FIX, "chmod 755 %s", store->path);
    } else if (geteuid() == 0 && !open_to_all && access(store->path, W_OK) < 0) {
        doctor_say(FINDING_FAULT, "root cannot make users' folders in %s: %s", store->path,
                   strerror(errno));
        doctor_say(FINDING_FIX,
                   "mount it writable; under root_squash, on the file server: chmod 3777 %s",
                   store->path);
    } else {
        doctor_say(FINDING_OK, "the store %s has mode %04o; group %u can read all of it",
                   store->path, mode, status.st_gid);
    }
    check_ancestors(store->path);
}

static bool check_user_folder(const struct store *store, uid_t uid)
{
    char name[16];
    struct stat status;
    snprintf(name, sizeof name, "%u", uid);
    if (fstatat(store->fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return true;
    if (!S_ISDIR(status.st_mode) || status.st_uid != uid) {
        doctor_say(FINDING_FAULT,
                   "%s/%u was made by uid %u%s, so the captures of uid %u wait in the spool",
                   store->path, uid, status.st_uid,
                   S_ISDIR(status.st_mode) ? "" : " and is no folder", uid);
        doctor_say(FINDING_FIX, "mv -T %s/%u %s/refused-%u", store->path, uid, store->path, uid);
        return false;
    }
    if (!(status.st_mode & (S_IRWXO | S_IWGRP)))
        return true;
    doctor_say(FINDING_FAULT, "%s/%u has mode %04o, and is open to other users", store->path, uid,
               status.st_mode & 07777);
    doctor_say(FINDING_FIX, "chmod 2750 %s/%u", store->path, uid);
    return false;
}

static void note_newest(void *newest, const struct run *run, size_t order)
{
    (void)order;
    *(maybe_int *)newest =
        maybe_max(*(maybe_int *)newest, maybe_max(run->measured_at, run->start_at));
}

static void check_newest(const struct store *store, const struct uids *users)
{
    maybe_int newest = UNKNOWN_INT;
    struct scan scan = {.visit = note_newest, .context = &newest};
    for (int64_t span = 600; !newest.known && span < 2 * LOOK_BACK_DAYS * SEC_PER_DAY; span *= 8)
        store_scan(&scan, store, users, &(struct selection){.since = known_int(time(NULL) - span)});
    int64_t age = max(0, time(NULL) - newest.value);
    if (newest.known)
        doctor_say(age < SEC_PER_DAY ? FINDING_OK : FINDING_NOTE,
                   "the newest capture that you may read is %s old", human_duration(age).text);
    else
        doctor_say(FINDING_NOTE, "you can read no capture from the last four weeks");
    if (!newest.known || age >= SEC_PER_DAY)
        doctor_say(FINDING_FIX,
                   "run \"srun true\"; if none appears, look for \"sreceipt\" in slurmd's log");
}

void doctor_check_store(void)
{
    const struct store *store = store_open(false);
    if (!store && site_store()) {
        doctor_say(FINDING_FAULT, "cannot open the store %s: %s", site_store(), strerror(errno));
        doctor_say(FINDING_FIX,
                   "on a filesystem that all nodes share: install -d -m 755 -g STAFF_GROUP %s",
                   site_store());
    }
    if (!store)
        return;
    check_modes(store);
    struct arena arena = {0};
    struct uids users;
    size_t sound = 0;
    store_users(&users, &arena, store);
    for (size_t i = 0; i < users.count && i - sound < MAX_NAMED; i++)
        if (check_user_folder(store, users.items[i]))
            users.items[sound++] = users.items[i];
    users.count = sound;
    check_newest(store, &users);
    arena_free(&arena);
}
