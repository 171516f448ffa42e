/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/maintenance/maintenance.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "shared/core/util/child.h"
#include "shared/user/text/human.h"

#define NO_GROUP 65534
#define PULSE_MS 100

static void send_count(const struct folder_work *work)
{
    if (work->pipe_to_root >= 0)
        file_write(work->pipe_to_root, (const char *)&work->captures, sizeof work->captures);
}

void work_pulse(struct folder_work *work)
{
    int64_t now = now_ms();
    if (now - work->last_pulse_ms < PULSE_MS)
        return;
    send_count(work);
    work->last_pulse_ms = now;
}

bool work_fail(struct folder_work *work, const char *action, const char *path)
{
    int cause = errno;
    char name[PATH_MAX + sizeof(struct store_path)];
    struct error failure;
    snprintf(name, sizeof name, "%s/%s", work->path, path);
    error_set(&failure, "cannot %s: %s", action, strerror(cause));
    scan_report(&work->scan, name, failure.text);
    errno = cause;
    return false;
}

void work_count(struct folder_work *work, const char *path)
{
    work->captures++;
    work_pulse(work);
    if (!work->dry_run)
        return;
    human_put(stdout, work->path, CHARSET_ASCII);
    putchar('/');
    human_put(stdout, path, CHARSET_ASCII);
    putchar('\n');
}

bool work_remove_capture(struct folder_work *work, const char *path)
{
    if (!work->dry_run && unlinkat(work->user.fd, path, 0) < 0)
        return errno == ENOENT || work_fail(work, "remove it", path);
    work_count(work, path);
    return true;
}

size_t place_next_job(const struct place *bucket, size_t entry)
{
    const struct folder_entry *entries = bucket->listing.entries;
    int64_t job_id = place_job_of(&entries[entry]);
    work_pulse(work_of(bucket));
    while (entry < bucket->listing.count && place_job_of(&entries[entry]) == job_id)
        entry++;
    return entry;
}

maybe_int id_before(const char *name, const char *suffix)
{
    maybe_int id = units_take_count(&name);
    return text_is(name, suffix) ? id : UNKNOWN_INT;
}

static void stop_for_lack_of_memory(void)
{
    must(NULL);
}

/* Some filesystems lock a folder only on one host, or not at all. No capture depends on the lock:
 * it saves work, and keeps two prunes from writing the totals at once. */
static void work_in_root(const struct maintenance *maintenance, struct folder_work *work)
{
    int root = folder_open(work->user.fd, STORE_ROOT);
    if (root < 0) {
        if (errno != ENOENT)
            work_fail(work, "open it", STORE_ROOT);
        return;
    }
    int how = maintenance->waits_for_lock ? LOCK_EX : LOCK_EX | LOCK_NB;
    if (maintenance->dry_run || flock(root, how) == 0 || errno != EWOULDBLOCK)
        maintenance->run(work);
    else
        print_error("%s is left to the pack or prune that is at work there", work->path);
    close(root);
}

/* A link, or a file where a folder should be, holds no run, and is left alone. */
static void refuse(void *work, const char *path, const char *cause, bool is_damage)
{
    if (!is_damage)
        scan_report(&((struct folder_work *)work)->scan, path, cause);
}

static bool work_as_self(struct maintenance *maintenance, int pipe_to_root)
{
    const struct store *store = maintenance->store;
    uid_t uid = maintenance->uid;
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/%u", store->path, uid);
    int folder = store_open_user(store, uid);
    if (folder < 0 || fstat(folder, &status) < 0)
        return errno == ENOENT ||
               print_error("%s is left alone: %s", path,
                           errno == EPERM ? "it is not that user's own folder" : strerror(errno));
    struct folder_work work = {
        .cutoff = maintenance->cutoff,
        .dry_run = maintenance->dry_run,
        .user = {folder, store_file_mode(status.st_mode)},
        .path = path,
        .scan.has_the_lock = !maintenance->dry_run,
        .user_scan = {&work.scan, folder, path,
                      .delivery = {.selection = &every_run, .owner = known_int(uid)}},
        .walk = {folder, path, known_int(uid), refuse, &work,
                 .has_the_lock = !maintenance->dry_run},
        .pipe_to_root = pipe_to_root,
    };
    arena_on_exhaustion = stop_for_lack_of_memory;
    umask(027);
    work_in_root(maintenance, &work);
    send_count(&work);
    maintenance->captures += work.captures;
    close(folder);
    return !work.scan.failed;
}

/* A dry run stands still while a pager does not take its output. */
static bool output_is_blocked(void)
{
    return poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, 0) == 0;
}

static bool work_in_child(const void *argument)
{
    struct maintenance its = *(const struct maintenance *)argument;
    const struct passwd *user = getpwuid(its.uid);
    if (!privilege_drop(&(struct identity){its.uid, user ? user->pw_gid : NO_GROUP, NULL, 0}))
        return print_error("cannot become uid %u: %s", its.uid, strerror(errno));
    return work_as_self(&its, child_output_fd());
}

/* Until the child has ended, or has fallen silent. */
static void follow_child(struct maintenance *maintenance, struct child *child)
{
    int64_t captures = 0;
    while (child->pid &&
           (child_listen(child, now_ms() + min(maintenance->timeout_s, INT_MAX) * MS_PER_SEC) ||
            (maintenance->dry_run && output_is_blocked()))) {
        if (child->output.length >= sizeof captures)
            memcpy(&captures, child->output.bytes + child->output.length - sizeof captures,
                   sizeof captures);
        child->output.length = 0;
    }
    maintenance->captures += captures;
}

/* The user can stop the child, and a dead server can hold it beyond SIGKILL's reach. */
static bool work_as_owner(struct maintenance *maintenance, uid_t uid)
{
    maintenance->uid = uid;
    struct child child;
    struct child_work as_owner = {work_in_child, maintenance, .shares_stdout = true,
                                  .keeps_descriptors = true};
    if (!child_start(&child, &as_owner))
        return print_error("cannot work for uid %u: %s", uid, strerror(errno));
    follow_child(maintenance, &child);
    if (child.pid)
        print_error("gave up on the folder of uid %u, where nothing happened for %s", uid,
                    human_duration(maintenance->timeout_s).text);
    if (child.signal)
        print_error("the work in the folder of uid %u was ended: %s", uid, strsignal(child.signal));
    bool done = child.succeeded;
    child_discard(&child);
    return done;
}

bool maintenance_run(struct maintenance *maintenance)
{
    if ((maintenance->uid = geteuid()) != 0)
        return work_as_self(maintenance, -1);
    struct arena arena = {0};
    struct uids users;
    bool done = store_users(&users, &arena, maintenance->store);
    for (size_t i = 0; i < users.count; i++)
        done &= work_as_owner(maintenance, users.items[i]);
    arena_free(&arena);
    return done;
}
