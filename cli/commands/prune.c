#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands/prune_folder.h"
#include "cli/env/message.h"
#include "cli/options/command.h"
#include "cli/read/store.h"
#include "shared/text/human.h"

#define NO_GROUP 65534

enum {
    PRUNE_OLDER_THAN,
    PRUNE_DRY_RUN
};

static const struct command_option options[] = {
    {"older-than", "AGE", "runs that ended longer ago, such as 180d or 26w", 0},
    {"dry-run", NULL, "name what would go, and remove nothing", 'n'},
};

static bool prune_as_self(struct pruning *pruning, const struct store *store, uid_t uid)
{
    int folder = store_open_user(store, uid);
    if (folder < 0)
        return errno == ENOENT ||
               print_error("%s/%u is left alone: %s", store->path, uid,
                           errno == EPERM ? "it is not that user's own folder" : strerror(errno));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u", store->path, uid);
    bool done = prune_folder(pruning, folder, path);
    close(folder);
    return done;
}

/* Whatever a user has planted in their folder, they could have removed its target themselves. */
static bool prune_as_user(struct pruning *pruning, const struct store *store, uid_t uid)
{
    const struct passwd *user = getpwuid(uid);
    gid_t gid = user ? user->pw_gid : NO_GROUP;
    int ends[2];
    fflush(stdout);
    if (pipe(ends) < 0)
        return print_error("cannot prune for uid %u: %s", uid, strerror(errno));
    pid_t child = fork();
    if (child == 0) {
        bool done = setgroups(0, NULL) == 0 && setresgid(gid, gid, gid) == 0 &&
                            setresuid(uid, uid, uid) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0
                        ? prune_as_self(pruning, store, uid)
                        : print_error("cannot become uid %u: %s", uid, strerror(errno));
        fflush(stdout);
        _exit(write(ends[1], pruning, sizeof *pruning) == sizeof *pruning && done
                  ? EXIT_OK
                  : EXIT_UNREADABLE);
    }
    close(ends[1]);
    struct pruning result;
    if (read(ends[0], &result, sizeof result) == sizeof result)
        pruning->files = result.files;
    close(ends[0]);
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static enum exit_status prune(const struct invocation *invocation)
{
    const char *age = invocation->options[PRUNE_OLDER_THAN];
    maybe_int seconds = units_parse_span(age);
    /* "6m" might mean months, and a bare number days: taken otherwise, they would empty the store.
     */
    if (!seconds.known || !strchr("shdw", age[strlen(age) - 1]))
        return usage_error(&prune_command,
                           "prune needs --older-than with an age in s, h, d or w, such as 180d");
    const struct store *store = store_open(true);
    struct pruning pruning = {.cutoff = time(NULL) - seconds.value,
                              .dry_run = invocation->options[PRUNE_DRY_RUN] != NULL};
    struct arena arena = {0};
    uid_t self = geteuid();
    struct uids users = {&self, 1};
    bool whole = store && (self != 0 || store_users(&users, &arena, store));
    for (size_t i = 0; store && i < users.count; i++)
        whole &= (users.items[i] == self ? prune_as_self : prune_as_user)(&pruning, store,
                                                                          users.items[i]);
    if (store)
        printf("%s %s capture%s of %sruns that ended before %s.\n",
               pruning.dry_run ? "Would remove" : "Removed", human_count(pruning.files).text,
               human_plural(pruning.files), self ? "your own " : "",
               human_moment(pruning.cutoff).text);
    arena_free(&arena);
    return whole ? EXIT_OK : EXIT_UNREADABLE;
}

const struct command prune_command = {
    .name = "prune",
    .summary = "remove the captures of runs that ended long ago",
    .description = "Removes old finished captures from the store, and nothing else but the index\n"
                   "entries and folders that they leave empty. Root prunes for everyone, and does\n"
                   "so as each folder's owner; others prune their own.\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .examples = "  sreceipt prune --older-than 180d --dry-run\n"
                "  sreceipt prune --older-than 180d\n",
    .run = prune,
};
