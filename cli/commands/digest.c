/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/env/site.h"
#include "cli/env/terminal.h"
#include "cli/env/users.h"
#include "cli/mail/digest.h"
#include "cli/mail/sendmail.h"
#include "cli/options/command.h"
#include "cli/select/query.h"
#include "shared/user/text/human.h"

#define DEFAULT_DAYS 7

enum {
    DIGEST_RUNNING,
    DIGEST_DRY_RUN,
    DIGEST_SINCE,
    DIGEST_USER,
};

static const struct command_option options[] = {
    {"running", NULL, "warn of jobs that are hung or have idle GPUs now", 0},
    {"dry-run", NULL, "print the mails, and send and record nothing", 'n'},
    {"since", "WHEN", "count waste from this date, or this long ago (7d)", 'S'},
    {"user", "USER", "write only to this user", 'u'},
};

/* One pass over the users. */
struct round {
    const struct store *store;
    struct ledger ledger;
    void (*compose)(struct digest *digest);
    time_t now;
    int64_t since;
    bool dry_run;

    int64_t mails;
    int64_t closed_folders;
    bool has_failed;
    bool must_stop;
};

/* The address comes from the folder's uid, and never from a capture, which its user can edit. */
static bool address_of(struct recipients *to, uid_t uid)
{
    const char *name = user_name(uid), *domain = site()->mail_domain;
    if (!name)
        return print_error("uid %u has no name here, and gets no mail", uid);
    struct prose address = {""};
    prose_add(&address, "%s", name);
    if (domain && !strchr(name, '@'))
        prose_add(&address, "@%s", domain);
    return recipients_add_one(to, address.text);
}

static void print_mail(struct digest *digest, const struct recipients *to)
{
    printf("To: %s\nSubject: %s\n\n%s\n\n", to->addresses[0], digest->subject.text,
           letter_text(&digest->letter));
}

/* The record comes first: a crash in between loses a mail, and never repeats one. */
static bool send_once(struct round *round, struct digest *digest, const struct recipients *to)
{
    if (!ledger_record(&round->ledger, round->now, digest->uid, digest->topics,
                       digest->topic_count)) {
        round->must_stop = true;
        return false;
    }
    struct text_stream message;
    letter_write_mail(text_stream_open(&message), &digest->letter, to, digest->subject.text);
    text_stream_close(&message);
    enum child_end end = sendmail_send(to, message.text);
    text_stream_free(&message);
    if (end == CHILD_FAILED)
        ledger_retract(&round->ledger);
    round->must_stop = end == CHILD_LATE;
    return end == CHILD_SUCCEEDED;
}

static bool deliver(struct round *round, struct digest *digest)
{
    struct recipients to = {0};
    if (!address_of(&to, digest->uid))
        return false;
    if (round->dry_run)
        print_mail(digest, &to);
    else if (!send_once(round, digest, &to))
        return false;
    round->mails++;
    return true;
}

static void serve_user(struct round *round, uid_t uid)
{
    struct digest digest = {.store = round->store,
                            .ledger = &round->ledger,
                            .uid = uid,
                            .now = round->now,
                            .since = round->since};
    letter_open(&digest.letter);
    round->compose(&digest);
    round->closed_folders += digest.is_closed;
    round->has_failed |= digest.is_unreadable || digest.is_closed;
    if (digest.topic_count && !deliver(round, &digest))
        round->has_failed = true;
    letter_free(&digest.letter);
    arena_free(&digest.arena);
}

static void serve_users(struct round *round, maybe_int only)
{
    struct arena arena = {0};
    uid_t one = (uid_t)only.value;
    struct uids users = {&one, 1};
    round->has_failed = !only.known && !store_users(&users, &arena, round->store);
    for (size_t i = 0; i < users.count && !round->must_stop; i++)
        serve_user(round, users.items[i]);
    arena_free(&arena);
    if (round->closed_folders)
        print_error("%s folder%s could not be read: run this as a member of the store's group",
                    human_count(round->closed_folders).text, human_plural(round->closed_folders));
    /* cron mails whatever is printed. */
    if (round->dry_run || isatty(STDOUT_FILENO))
        printf("%s %s mail%s.\n", round->dry_run ? "Would send" : "Sent",
               human_count(round->mails).text, human_plural(round->mails));
}

static enum exit_status run_digest(const struct invocation *invocation)
{
    const char *const *chosen = invocation->options;
    const struct settings *settings = &site()->settings;
    time_t now = time(NULL);
    maybe_int since = known_int(now - DEFAULT_DAYS * SEC_PER_DAY);
    bool is_for_all = !chosen[DIGEST_USER] || text_is(chosen[DIGEST_USER], "all");
    maybe_int user = is_for_all ? UNKNOWN_INT : user_id(chosen[DIGEST_USER]);
    if (!query_date(&since, invocation, DIGEST_SINCE))
        return EXIT_USAGE;
    if (chosen[DIGEST_SINCE] && chosen[DIGEST_RUNNING])
        return usage_error(&digest_command, "choose one of --running and --since");
    if (!is_for_all && !user.known)
        return usage_error(&digest_command, "there is no user \"%s\"", chosen[DIGEST_USER]);
    if (chosen[DIGEST_RUNNING] && !settings->checkpoint_s) {
        print_error("with checkpoint=0, the store has no figures of running jobs");
        return EXIT_UNREADABLE;
    }

    root_grant.become = chosen[DIGEST_DRY_RUN] ? NULL : sendmail_become;
    terminal_choose_utf8();
    prose_set_columns(PROSE_COLUMNS);
    struct round round = {.store = store_open(true),
                          .compose = chosen[DIGEST_RUNNING] ? digest_running : digest_waste,
                          .now = now,
                          .since = since.value,
                          .dry_run = chosen[DIGEST_DRY_RUN] != NULL};
    if (!round.store)
        return EXIT_UNREADABLE;
    bool is_open = ledger_open(&round.ledger, settings->mail.digest_dir,
                               chosen[DIGEST_RUNNING] ? "running" : "waste", !round.dry_run);
    if (is_open)
        serve_users(&round, user);
    ledger_close(&round.ledger);
    return is_open && !round.has_failed ? EXIT_OK : EXIT_UNREADABLE;
}

const struct command digest_command = {
    .name = "digest",
    .summary = "mail the users who can save most, or whose jobs are stuck",
    .description = "Sends one mail to each user whose waste passes the site's threshold, with\n"
                   "their three costliest kinds of work and the lines that mend them. It never\n"
                   "writes twice about the same work or job, and cancels nothing. Run it from\n"
                   "cron.\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .examples = "  sreceipt digest --dry-run\n"
                "  sreceipt digest --running --dry-run\n",
    .run = run_digest,
};
