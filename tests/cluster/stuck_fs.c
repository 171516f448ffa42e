/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `stuck_fs FOLDER` mounts a filesystem that takes every request and answers none. Whoever touches
 * it sleeps beyond the reach of SIGKILL, as on a dead NFS server, until this program ends. It
 * prints the id of the process to end. */
#include <err.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

int main(int argc, char *argv[])
{
    static union {
        struct fuse_in_header header;
        char bytes[1 << 20];
    } request;
    if (argc != 2)
        errx(2, "usage: stuck_fs FOLDER");
    char options[96];
    int fuse = open("/dev/fuse", O_RDWR);
    if (fuse < 0) {
        warn("/dev/fuse");
        return 1;
    }
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
             fuse);
    if (mount("stuck", argv[1], "fuse", 0, options) < 0 || read(fuse, &request, sizeof request) < 0)
        err(1, "%s", argv[1]);

    /* Without parallel lookups, all but the first would wait for a lock, not for us. */
    struct {
        struct fuse_out_header header;
        struct fuse_init_out init;
    } reply = {{.len = sizeof reply, .unique = request.header.unique},
               {.major = FUSE_KERNEL_VERSION,
                .minor = 26,
                .flags = FUSE_PARALLEL_DIROPS,
                .max_write = 4096}};
    pid_t child = write(fuse, &reply, sizeof reply) < 0 ? -1 : fork();
    if (child < 0)
        err(1, "cannot start");
    if (child > 0)
        return printf("%d\n", child) < 0;
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    while (read(fuse, &request, sizeof request) > 0)
        continue;
    return 0;
}
