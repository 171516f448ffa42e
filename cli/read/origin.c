#include "cli/read/origin.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "cli/read/store.h"

/* pack and prune remove files and folders, also one that is open here. */
bool origin_says_gone(const struct origin *origin, int error)
{
    return error == ENOENT || (error == ESTALE && !origin->scan->has_the_lock);
}

bool origin_list(const struct origin *origin, struct listing *listing, struct arena *arena,
                 const char *path)
{
    *listing = (struct listing){0};
    int folder = folder_open_below(origin->fd, path);
    bool listed = folder >= 0 && folder_list(listing, arena, folder, "");
    int cause = errno;
    if (folder >= 0)
        close(folder);
    errno = cause;
    return listed || origin_says_gone(origin, cause);
}

void origin_report_folder(const struct origin *origin, const char *path)
{
    int cause = errno;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/%s", origin->path, path);
    if (cause == ELOOP || cause == ENOTDIR)
        scan_report_damage(origin->scan, name,
                           "a link or a file stands where a folder should, so it is not read");
    else
        scan_report(origin->scan, name, strerror(cause));
}
