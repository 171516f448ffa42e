/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/store/write.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/core/capture/capture.h"
#include "shared/core/util/files.h"
#include "shared/core/util/units.h"

#define MAX_INDEXED_DAYS 400
/* pack and prune remove empty folders, and may take one that a writer has just made. */
#define MAX_FOLDER_TRIES 8

/* Without the set-group-id bit, files get the user's own group, which other users may share. */
mode_t store_file_mode(mode_t of_folder)
{
    return (of_folder & S_ISGID) ? 0640 : 0600;
}

static mode_t folder_mode(mode_t file_mode)
{
    return file_mode | (file_mode & 0444) >> 2;
}

static int open_user_folder(int store)
{
    struct short_text name = store_user_folder(geteuid());
    int fd = folder_open(store, name.text);
    struct stat status;
    if (fd < 0 && errno == ENOENT && fstat(store, &status) == 0 &&
        (mkdirat(store, name.text, folder_mode(store_file_mode(status.st_mode))) == 0 ||
         errno == EEXIST))
        fd = folder_open(store, name.text);
    return fd;
}

bool store_enter(struct user_folder *folder, const char *store, int store_fd, struct error *error)
{
    int top = store_fd >= 0 ? store_fd : open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return error_set(error, "%s: %s", store, strerror(errno));
    folder->fd = open_user_folder(top);
    struct stat status = {0};
    bool opened = folder->fd >= 0 && fstat(folder->fd, &status) == 0;
    if (!opened)
        error_set(error, "%s/%u: %s", store, geteuid(), strerror(errno));
    if (top != store_fd)
        close(top);
    folder->file_mode = store_file_mode(status.st_mode);
    if (!opened || status.st_uid == geteuid())
        return opened;
    close(folder->fd);
    errno = EPERM;
    return error_set(error, "%s/%u belongs to uid %u", store, geteuid(), status.st_uid);
}

static bool make_parent(const struct user_folder *folder, struct store_path path)
{
    char *slash = strrchr(path.text, '/');
    if (!slash)
        return false;
    *slash = '\0';
    mode_t mode = folder_mode(folder->file_mode);
    if (mkdirat(folder->fd, path.text, mode) == 0)
        return !text_is(path.text, STORE_ROOT) || store_index_complete(folder);
    if (errno == ENOENT && make_parent(folder, path) && mkdirat(folder->fd, path.text, mode) == 0)
        return true;
    return errno == EEXIST;
}

/* Creating exclusively follows no link and opens nothing that was planted under the name. */
int store_create(const struct user_folder *folder, const struct store_path *path)
{
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int fd = openat(folder->fd, path->text, flags, folder->file_mode);
    for (int tries = 0; fd < 0 && errno == ENOENT && tries < MAX_FOLDER_TRIES; tries++)
        if (make_parent(folder, *path))
            fd = openat(folder->fd, path->text, flags, folder->file_mode);
    return fd;
}

bool store_touch(const struct user_folder *folder, struct store_path path)
{
    int fd = store_create(folder, &path);
    return fd >= 0 ? close(fd) == 0 : errno == EEXIST;
}

bool store_index_complete(const struct user_folder *folder)
{
    return store_touch(folder, (struct store_path){STORE_DAYS_COMPLETE});
}

bool store_index_days(const struct user_folder *folder, int64_t job_id, time_t first, time_t last)
{
    int64_t last_day = last / SEC_PER_DAY;
    int64_t first_day = max(min(first, last) / SEC_PER_DAY, last_day - MAX_INDEXED_DAYS);
    for (int64_t day = first_day; day <= last_day; day++) {
        struct store_path path = store_path_of(
            "%s/%" PRId64, store_day_path(day * SEC_PER_DAY).text, job_id / STORE_BUCKET_SIZE);
        if (!store_touch(folder, path))
            return false;
    }
    return true;
}

bool store_index_member(const struct user_folder *folder, const struct store_name *name)
{
    struct store_path path =
        store_path_of("%s/%" PRId64 "-%" PRId64, store_members_path(name->group_id).text,
                      name->member / STORE_BUCKET_SIZE, name->job_id / STORE_BUCKET_SIZE);
    return store_touch(folder, path);
}

static void name_member(struct store_name *name, char mark_of_kind, const char *group,
                        const char *member)
{
    if (units_parse_count(group).known && units_parse_count(member).known) {
        name->member_mark = mark_of_kind;
        name->group_id = units_parse_count(group).value;
        name->member = units_parse_count(member).value;
    }
}

/* The end is the node's own, so that a late answer from the controller changes no name. */
static struct store_name name_of(const struct snapshot *snapshot)
{
    const struct record *record = &snapshot->record;
    struct store_name name = {
        .job_id = snapshot->job_id.value,
        .start = int_or(snapshot->start_at, snapshot->usage.first_seen.value),
    };
    if (snapshot->kind == SNAPSHOT_END)
        name.end = known_int(snapshot_filed_at(snapshot).value);
    if (snapshot->role == ROLE_PART)
        name.node = snapshot->usage.node ? snapshot->usage.node : "unnamed";
    name_member(&name, '_', record_get(record, "ArrayJobId"), record_get(record, "ArrayTaskId"));
    name_member(&name, '+', record_get(record, "HetJobId"), record_get(record, "HetJobOffset"));
    return name;
}

static struct store_path temporary_path(struct store_path path)
{
    char *base = strrchr(path.text, '/') + 1;
    memmove(base + 1, base, strlen(base) + 1);
    *base = '.';
    return path;
}

bool store_write_file(const struct user_folder *folder, const struct store_path *path,
                      const char *text, size_t length, bool sync)
{
    struct store_path hidden = temporary_path(*path);
    int fd = store_create(folder, &hidden);
    if (fd < 0 && errno == EEXIST && unlinkat(folder->fd, hidden.text, 0) == 0)
        fd = store_create(folder, &hidden);
    if (fd < 0)
        return false;
    bool written = file_write(fd, text, length) && (!sync || fdatasync(fd) == 0);
    if (close(fd) == 0 && written && renameat(folder->fd, hidden.text, folder->fd, path->text) == 0)
        return true;
    int saved_errno = errno;
    unlinkat(folder->fd, hidden.text, 0);
    errno = saved_errno;
    return false;
}

/* A writer that was killed has left its temporary file. */
static void remove_with_temporary(const struct user_folder *folder, struct store_path path)
{
    unlinkat(folder->fd, path.text, 0);
    unlinkat(folder->fd, temporary_path(path).text, 0);
}

/* Until the controller answered, the run was named by when the node first saw it. */
static void remove_unfinished(const struct user_folder *folder, struct store_name name,
                              int64_t first_seen)
{
    name.end = UNKNOWN_INT;
    remove_with_temporary(folder, store_file_path(&name));
    if (name.start == first_seen && name.member_mark != '+')
        return;
    name.start = first_seen;
    name.member_mark = (char)(name.member_mark == '+' ? 0 : name.member_mark);
    remove_with_temporary(folder, store_file_path(&name));
}

bool store_publish_capture(const struct user_folder *folder, const struct capture *capture,
                           const char *text, size_t length)
{
    const struct snapshot *last = &capture->snapshots[capture->count - 1];
    struct store_name name = name_of(last);
    struct store_path path = store_file_path(&name);
    /* A repeated epilog knows of no step, and must not replace the capture of the first. */
    if (name.end.known && !int_or(last->usage.steps_run, 0) &&
        faccessat(folder->fd, path.text, F_OK, 0) == 0)
        return true;
    if (!name.node) {
        time_t now = last->captured_at.value;
        if (!store_index_days(folder, name.job_id, name.end.known ? name.start : now,
                              int_or(name.end, int_or(last->next_due_at, now))) ||
            (name.member_mark && !store_index_member(folder, &name)))
            return false;
    }
    if (!store_write_file(folder, &path, text, length, name.end.known))
        return false;
    if (name.end.known)
        remove_unfinished(folder, name, last->usage.first_seen.value);
    return true;
}

bool store_publish(const struct user_folder *folder, const char *text, size_t length,
                   struct error *error)
{
    struct arena arena = {0};
    struct capture capture = {0};
    errno = EBADMSG;
    bool published = capture_parse(&capture, &arena, text, length, "capture", NULL) &&
                     store_publish_capture(folder, &capture, text, length);
    if (!published)
        error_set(error, "%s", strerror(errno));
    arena_free(&arena);
    return published;
}
