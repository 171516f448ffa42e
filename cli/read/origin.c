#include "cli/read/origin.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "cli/read/store.h"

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
    /* pack and prune remove folders, also one that is open here. */
    return listed || cause == ENOENT || cause == ESTALE;
}

void origin_report_folder(const struct origin *origin, const char *path)
{
    const char *cause = errno == ELOOP || errno == ENOTDIR
                            ? "a link or a file stands where a folder should, so it is not read"
                            : strerror(errno);
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/%s", origin->path, path);
    scan_report(origin->scan, name, cause);
}
