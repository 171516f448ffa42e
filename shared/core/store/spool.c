/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/store/spool.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_trusted(const struct stat *status, uid_t slurm_uid)
{
    bool owner_is_trusted =
        status->st_uid == 0 || status->st_uid == slurm_uid || status->st_uid == getuid();
    bool others_can_write =
        (status->st_mode & S_IWOTH) || ((status->st_mode & S_IWGRP) && status->st_gid != 0);
    bool others_can_rename =
        others_can_write && S_ISDIR(status->st_mode) && !(status->st_mode & S_ISVTX);
    return owner_is_trusted && !others_can_rename;
}

/* Shortens `path` as it goes. A part that is missing is left for whoever opens the spool. */
static bool check_path(char *path, uid_t slurm_uid, bool *has_link, struct error *error)
{
    for (bool is_spool = true; *path; is_spool = false) {
        struct stat status;
        bool exists = lstat(path, &status) == 0;
        bool is_link = exists && S_ISLNK(status.st_mode);
        *has_link |= is_link;
        if (exists && (is_link || !is_spool) && !is_trusted(&status, slurm_uid)) {
            errno = EPERM;
            return error_set(error, "%s can be changed by others than root and SlurmUser", path);
        }
        char *slash = strrchr(path, '/');
        *(slash ? slash : path) = '\0';
    }
    return true;
}

bool spool_check_ancestors(const char *spool, uid_t slurm_uid, struct error *error)
{
    char path[PATH_MAX];
    bool has_link = false;
    snprintf(path, sizeof path, "%s", spool);
    if (!check_path(path, slurm_uid, &has_link, error))
        return false;
    if (!has_link || !realpath(spool, path))
        return true;
    return check_path(path, slurm_uid, &has_link, error);
}
