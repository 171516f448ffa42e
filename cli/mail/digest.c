/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/mail/digest.h"

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "shared/user/text/human.h"

#define LINK_COLUMNS 400

void digest_scan(struct digest *digest, int64_t since, bool summaries,
                 void (*visit)(void *context, const struct run *run, size_t order), void *context)
{
    struct scan scan = {.visit = visit, .context = context, .summaries = summaries};
    store_scan(&scan, digest->store, &(struct uids){&digest->uid, 1},
               &(struct selection){.since = known_int(max(0, since))});
    digest->is_unreadable |= scan.failed;
    digest->is_closed |= scan.users_closed > 0;
}

void digest_add_topic(struct digest *digest, uint64_t key, const char *name)
{
    digest->topics = must(arena_grow(&digest->arena, digest->topics, digest->topic_count,
                                     &digest->topic_capacity, sizeof *digest->topics));
    digest->topics[digest->topic_count++] =
        (struct topic){key, must(arena_copy(&digest->arena, name, strlen(name)))};
}

void digest_close_letter(struct digest *digest, const char *words)
{
    const char *link = site()->settings.policy.help;
    struct prose help = {""};
    if (link)
        prose_add(&help, "Help: %s", human_text(link, CHARSET_ASCII, LINK_COLUMNS).text);
    letter_paragraph(&digest->letter, words);
    letter_paragraph(&digest->letter, help.text);
}
