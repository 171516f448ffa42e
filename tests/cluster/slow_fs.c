/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `slow_fs FOLDER MOUNTPOINT CONTROL` shows FOLDER at MOUNTPOINT as a file server would, and goes
 * into the background until it is unmounted. Before each call it reads the file CONTROL, which says
 * how many milliseconds a call takes, or "full", or "hung". All three paths are absolute. While
 * CONTROL.calls exists, each call adds a byte to it. */
#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HUNG_PAUSE_MS 100
#define MAX_GROUPS 16

static int root;
static const char *control;
static char tally[PATH_MAX];

static void count_call(void)
{
    int fd = open(tally, O_WRONLY | O_APPEND);
    if (fd >= 0 && (write(fd, ".", 1) < 0 || close(fd) < 0))
        err(1, "%s", tally);
}

/* glibc's setgroups would change every thread. */
static void take_callers_groups(void)
{
    gid_t groups[MAX_GROUPS];
    int count = fuse_getgroups(MAX_GROUPS, groups);
    syscall(SYS_setgroups, count > 0 && count <= MAX_GROUPS ? count : 0, groups);
}

/* Takes the call's time, and acts as its caller. True if the filesystem is full. */
static bool begin_call(void)
{
    setfsuid(0);
    count_call();
    take_callers_groups();
    setfsgid(fuse_get_context()->gid);
    setfsuid(fuse_get_context()->uid);
    for (;; poll(NULL, 0, HUNG_PAUSE_MS)) {
        char mode[16] = "";
        int fd = open(control, O_RDONLY);
        if (fd < 0)
            return false;
        ssize_t length = read(fd, mode, sizeof mode - 1);
        close(fd);
        if (length > 0 && strncmp(mode, "hung", 4) == 0)
            continue;
        poll(NULL, 0, (int)strtol(mode, NULL, 10));
        return strncmp(mode, "full", 4) == 0;
    }
}

static const char *relative(const char *path)
{
    return path[1] ? path + 1 : ".";
}

static int result_of(long returned)
{
    return returned < 0 ? -errno : (int)returned;
}

static int do_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
    begin_call();
    if (file)
        return result_of(fstat((int)file->fh, status));
    return result_of(fstatat(root, relative(path), status, AT_SYMLINK_NOFOLLOW));
}

static int do_mkdir(const char *path, mode_t mode)
{
    return begin_call() ? -ENOSPC : result_of(mkdirat(root, relative(path), mode));
}

static int do_unlink(const char *path)
{
    begin_call();
    return result_of(unlinkat(root, relative(path), 0));
}

static int do_rmdir(const char *path)
{
    begin_call();
    return result_of(unlinkat(root, relative(path), AT_REMOVEDIR));
}

static int do_rename(const char *from, const char *to, unsigned flags)
{
    begin_call();
    return result_of(renameat2(root, relative(from), root, relative(to), flags));
}

static int do_chmod(const char *path, mode_t mode, struct fuse_file_info *file)
{
    (void)file;
    begin_call();
    return result_of(fchmodat(root, relative(path), mode, 0));
}

static int do_chown(const char *path, uid_t uid, gid_t gid, struct fuse_file_info *file)
{
    (void)file;
    begin_call();
    return result_of(fchownat(root, relative(path), uid, gid, AT_SYMLINK_NOFOLLOW));
}

static int do_create(const char *path, mode_t mode, struct fuse_file_info *file)
{
    if (begin_call() && (file->flags & O_CREAT))
        return -ENOSPC;
    int fd = openat(root, relative(path), file->flags, mode);
    file->fh = (uint64_t)fd;
    return fd < 0 ? -errno : 0;
}

static int do_open(const char *path, struct fuse_file_info *file)
{
    return do_create(path, 0, file);
}

static int do_read(const char *path, char *bytes, size_t size, off_t at,
                   struct fuse_file_info *file)
{
    (void)path;
    begin_call();
    return result_of(pread((int)file->fh, bytes, size, at));
}

static int do_write(const char *path, const char *bytes, size_t size, off_t at,
                    struct fuse_file_info *file)
{
    (void)path;
    return begin_call() ? -ENOSPC : result_of(pwrite((int)file->fh, bytes, size, at));
}

static int do_fsync(const char *path, int data_only, struct fuse_file_info *file)
{
    (void)path, (void)data_only, (void)file;
    begin_call();
    return 0;
}

static int do_release(const char *path, struct fuse_file_info *file)
{
    (void)path;
    return result_of(close((int)file->fh));
}

/* Only the request for a folder's first entries takes time; the rest come from libfuse's copy. */
static int do_readdir(const char *path, void *list, fuse_fill_dir_t add, off_t at,
                      struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    (void)at, (void)file, (void)flags;
    begin_call();
    DIR *folder = fdopendir(openat(root, relative(path), O_RDONLY | O_DIRECTORY));
    if (!folder)
        return -EACCES;
    for (const struct dirent *entry; (entry = readdir(folder));)
        add(list, entry->d_name, &(struct stat){.st_mode = DTTOIF(entry->d_type)}, 0, 0);
    return result_of(closedir(folder));
}

static void *do_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
    connection->want |= FUSE_CAP_PARALLEL_DIROPS;
    config->hard_remove = 1;
    umask(0);
    return NULL;
}

int main(int argc, char *argv[])
{
    static const struct fuse_operations operations = {
        .init = do_init,
        .getattr = do_getattr,
        .mkdir = do_mkdir,
        .unlink = do_unlink,
        .rmdir = do_rmdir,
        .rename = do_rename,
        .chmod = do_chmod,
        .chown = do_chown,
        .create = do_create,
        .open = do_open,
        .read = do_read,
        .write = do_write,
        .fsync = do_fsync,
        .release = do_release,
        .readdir = do_readdir,
    };
    if (argc != 4)
        errx(2, "usage: slow_fs FOLDER MOUNTPOINT CONTROL");
    root = open(argv[1], O_RDONLY | O_DIRECTORY);
    if (root < 0)
        err(1, "%s", argv[1]);
    control = argv[3];
    snprintf(tally, sizeof tally, "%s.calls", control);
    char *words[] = {argv[0], "-oallow_other,max_threads=256,max_idle_threads=256", argv[2]};
    return fuse_main(sizeof words / sizeof *words, words, &operations, NULL);
}
