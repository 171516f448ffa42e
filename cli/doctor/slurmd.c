/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/env/subprocess.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/core/util/units.h"

#define MAX_FILE_BYTES (16 * MIB)
#define SCONTROL_SECONDS 15
#define RESTART "restart slurmd on every node, which leaves running jobs alone"

static bool read_process_file(struct buffer *text, const char *process, const char *name)
{
    int fd = open(conf_file_beside(process, name).text, O_RDONLY | O_CLOEXEC);
    bool is_read = fd >= 0 && file_read(text, fd, MAX_FILE_BYTES) && text->length;
    if (fd >= 0)
        close(fd);
    return is_read;
}

/* Any user can give a process that name. */
static bool is_slurmd(struct buffer *text, const char *process)
{
    struct stat status;
    return read_process_file(text, process, "comm") && text_is(text->bytes, "slurmd\n") &&
           stat(process, &status) == 0 && (status.st_uid == 0 || status.st_uid == geteuid());
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool serves_another_cluster(struct buffer *text, const char *process)
{
    if (!read_process_file(text, process, "environ"))
        return false;
    for (const char *at = text->bytes; at < text->bytes + text->length; at += strlen(at) + 1) {
        const char *conf = after_prefix(at, "SLURM_CONF=");
        if (conf)
            return !is_same_file(conf, site()->slurm_conf.text);
    }
    return false;
}

struct daemons {
    size_t with_plugin, without_plugin;
};

/* slurmd reads plugstack.conf as it starts, and keeps the plugins that it finds mapped. */
static struct daemons count_daemons(const char *plugin)
{
    struct daemons daemons = {0};
    struct buffer text = {0};
    glob_t found = {0};
    char *target = realpath(plugin, NULL);
    glob("/proc/[0-9]*/", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *process = found.gl_pathv[i];
        if (!is_slurmd(&text, process) || serves_another_cluster(&text, process) ||
            !read_process_file(&text, process, "maps"))
            continue;
        if (strstr(text.bytes, "/sreceipt.so") || (target && strstr(text.bytes, target)))
            daemons.with_plugin++;
        else
            daemons.without_plugin++;
    }
    globfree(&found);
    free(target);
    free(text.bytes);
    return daemons;
}

bool slurmd_runs_here(void)
{
    struct daemons daemons = count_daemons("");
    return daemons.with_plugin || daemons.without_plugin;
}

/* The nodes that are up, and whose slurmd started before `moment`. NULL if there are none. */
static const char *nodes_older_than(time_t moment)
{
    static const char *const show_nodes[] = {"scontrol", "--oneliner", "show", "nodes", NULL};
    static const char key[] = " SlurmdStartTime=";
    char *answer;
    struct hostlist nodes = {0};
    size_t capacity = 0;
    setenv("SLURM_TIME_FORMAT", "%s", 1);
    int status = subprocess_run(&answer, show_nodes, SCONTROL_SECONDS);
    for (char *rest = status == 0 ? answer : NULL; rest;) {
        const char *line = strsep(&rest, "\n"), *name = after_prefix(line, "NodeName=");
        const char *start = strstr(line, key);
        if (!name || !start || strstr(line, "NOT_RESPONDING") || strstr(line, "POWERED_DOWN"))
            continue;
        start += strlen(key);
        if (int_or(units_take_count(&start), moment) >= moment)
            continue;
        nodes.names = must(
            arena_grow(&check_arena, nodes.names, nodes.count, &capacity, sizeof *nodes.names));
        nodes.names[nodes.count++] = must(arena_copy(&check_arena, name, strcspn(name, " ")));
    }
    return nodes.count ? hostlist_fold(&nodes, &check_arena) : NULL;
}

/* A change of the line's settings needs no restart, so a slurmd's being older than the line proves
 * nothing. It lacks the plugin if no job's end was ever recorded, and it is either older than the
 * plugin too, or has let a job end unheard. False wherever that cannot be told. */
static bool lacks_plugin(const char *plugin, time_t line_changed_at)
{
    const struct store *store = store_open(false);
    struct uids users;
    if (!store || !store_users(&users, &check_arena, store))
        return false;
    struct stat installed = {0};
    stat(plugin, &installed);
    bool is_older_than_plugin = nodes_older_than(min(installed.st_ctime, line_changed_at));
    struct recent_capture ended = recent_capture(store, &users, CAPTURE_WITH_ENDING);
    if (!ended.has_seen_all || ended.at.known)
        return false;
    if (is_older_than_plugin)
        return true;
    maybe_int newest = recent_capture(store, &users, ANY_CAPTURE).at;
    if (newest.known)
        await_delivery(newest.value);
    return recent_capture(store, &users, CAPTURE_WITHOUT_ENDING).at.known;
}

static void check_from_afar(const char *plugin)
{
    struct stat line = {0};
    stat(site()->line_file, &line);
    const char *nodes = nodes_older_than(line.st_mtime);
    if (!nodes) {
        finding_say(
            FINDING_NOTE, "slurmd-unchecked",
            "no slurmd is known to be older than the plugin's line, but none can be examined here");
        finding_fix("run this as root on a compute node");
    } else {
        bool is_sure = lacks_plugin(plugin, line.st_mtime);
        finding_say(is_sure ? FINDING_FAULT : FINDING_NOTE,
                    is_sure ? "slurmd-not-restarted" : "slurmd-older",
                    "slurmd started before %s was last changed, on %.200s", site()->line_file,
                    nodes);
        finding_fix("%s" RESTART, is_sure ? "" : "if that change added the plugin, ");
    }
}

void check_slurmd(void)
{
    struct conf_path plugin = plugin_path();
    if (!*plugin.text)
        return;
    struct daemons daemons = count_daemons(plugin.text);
    if (daemons.without_plugin) {
        finding_say(FINDING_FAULT, "slurmd-not-restarted",
                    "slurmd is running without the plugin, so no job's end is recorded");
        finding_fix(RESTART);
    } else if (daemons.with_plugin) {
        finding_say(FINDING_OK, "slurmd", "slurmd has loaded the plugin");
    } else {
        check_from_afar(plugin.text);
    }
}
