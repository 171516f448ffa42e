/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/read/spool_state.h"
#include "shared/core/store/spool.h"
#include "shared/core/util/files.h"
#include "shared/user/text/human.h"

/* All nodes of a host are looked at as of `now`, so that their waits do not add up. */
static void check_waiting(int folder, const char *path, time_t now)
{
    struct spool_state state = spool_state_of_node(folder, now);
    bool is_stuck = state.oldest_waiting_at <= now - delivery_seconds();
    if (state.waiting && !is_stuck && await_delivery(now))
        state = spool_state_of_node(folder, now);
    if (!state.waiting) {
        finding_say(FINDING_OK, "spool", "no capture waits in %s", path);
        return;
    }
    finding_say(FINDING_FAULT, "captures-waiting",
                "%" PRId64 " capture%s waiting in %s, the oldest for %s", state.waiting,
                state.waiting == 1 ? " is" : "s are", path,
                human_duration(time(NULL) - state.oldest_waiting_at).text);
    finding_fix("mend the store (slurmd's log says why it refuses), then: srun -w %s true",
                basename(path));
}

static void check_counts(struct spool_state state, const char *path)
{
    if (state.dropped) {
        finding_say(FINDING_NOTE, "captures-dropped",
                    "%" PRId64 " capture%s had to be dropped at that spool's cap", state.dropped,
                    human_plural(state.dropped));
        finding_fix("raise spool_max=, and reset the count: truncate -s 0 %s/" SPOOL_LOCK, path);
    }
    if (state.lost) {
        finding_say(FINDING_FAULT, "captures-lost",
                    "neither the store nor the spool could take %" PRId64 " capture%s", state.lost,
                    human_plural(state.lost));
        finding_fix("make room for the spool, and reset the count: rm %s/" SPOOL_LOST, path);
    }
    if (state.torn) {
        finding_say(FINDING_NOTE, "captures-torn",
                    "%" PRId64
                    " damaged capture%s set aside, as a crash of the node can leave them",
                    state.torn, state.torn == 1 ? " is" : "s are");
        finding_fix("rm %s/*" SPOOL_TORN_SUFFIX, path);
    }
    if (state.unanswered) {
        finding_say(FINDING_NOTE, "endings-awaited",
                    "the controller has yet to tell %s how %" PRId64 " job%s ended", basename(path),
                    state.unanswered, human_plural(state.unanswered));
        finding_fix("see that it is up: scontrol ping");
    }
}

/* The plugin takes only a folder that is its own, and closed to others' writing. */
static void check_trusted(int folder, const char *path)
{
    struct stat status;
    if (geteuid() != 0 || fstat(folder, &status) < 0 ||
        (status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return;
    finding_say(FINDING_FAULT, "spool-unusable",
                "others than root can change %s, so usage is not measured", path);
    finding_fix("chown root %s && chmod 700 %s", path, path);
}

static void check_node_folder(const char *path, time_t now)
{
    int folder = folder_open(AT_FDCWD, path);
    if (folder < 0)
        return;
    check_trusted(folder, path);
    check_waiting(folder, path, now);
    check_counts(spool_state_of_node(folder, now), path);
    close(folder);
}

static void check_top_folder(const char *spool)
{
    struct stat status;
    struct statvfs disk;
    if (stat(spool, &status) == 0 && status.st_uid != geteuid()) {
        finding_say(geteuid() ? FINDING_NOTE : FINDING_FAULT, "spool-owner",
                    "the spool %s belongs to uid %u, and only slurmd's user can use it", spool,
                    status.st_uid);
        finding_fix("chown root %s", spool);
    }
    /* Root may use the blocks that are kept in reserve. */
    if (statvfs(spool, &disk) == 0 &&
        ((disk.f_blocks && !disk.f_bfree) || (disk.f_files && !disk.f_ffree))) {
        finding_say(FINDING_FAULT, "spool-full", "the disk of the spool %s is full", spool);
        finding_fix("free some of it, or move the spool with spool=");
    }
}

static void check_ancestors(const char *spool)
{
    const struct passwd *slurm_user = site()->slurm_user ? getpwnam(site()->slurm_user) : NULL;
    struct error error;
    if (spool_check_ancestors(spool, slurm_user ? slurm_user->pw_uid : 0, &error))
        return;
    finding_say(FINDING_FAULT, "spool-ancestor", "the plugin refuses its spool: %s", error.text);
    finding_fix("give that folder to root with mode 755, or move the spool with spool=");
}

/* The plugin makes the spool, but no folder above it. A login node needs neither. */
static bool check_writable(const char *spool)
{
    struct conf_path needed = {""};
    snprintf(needed.text, sizeof needed.text, "%s/", spool);
    if (access(needed.text, F_OK) < 0 && errno == ENOENT) {
        size_t length = strlen(needed.text);
        while (length > 1 && needed.text[length - 1] == '/')
            needed.text[--length] = '\0';
        needed = conf_file_beside(needed.text, "");
    }
    if (access(needed.text, W_OK) == 0)
        return true;
    const char *cause = strerror(errno);
    if (!slurmd_runs_here())
        return true;
    finding_say(FINDING_FAULT, "spool-unusable",
                "the plugin cannot write in %s (%s), so usage is not measured", needed.text, cause);
    finding_fix("make it a writable folder on a local disk, or move the spool with spool=");
    return false;
}

void check_spool(void)
{
    if (!site()->line_count)
        return;
    const char *spool = site()->settings.spool;
    check_ancestors(spool);
    if (!check_writable(spool))
        return;
    struct listing nodes = {0};
    if (folder_list_at(&nodes, &check_arena, AT_FDCWD,
                       must(arena_printf(&check_arena, "%s/", spool))))
        check_top_folder(spool);
    else
        finding_say(FINDING_NOTE, "spool-unchecked", "the spool %s %s", spool,
                    errno == ENOENT ? "does not exist: no job has run on this host yet"
                                    : "can be checked only by root");
    time_t now = time(NULL);
    for (size_t i = 0; i < nodes.count; i++)
        check_node_folder(must(arena_printf(&check_arena, "%s/%s", spool, nodes.entries[i].name)),
                          now);
}
