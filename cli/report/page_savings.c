/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/page.h"

#include "cli/report/savings.h"

/* So many of a user's kinds of work are tried for one that advice can mend. */
#define KINDS_TRIED 5

static bool changes_anything(const struct advice *advice)
{
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (advice_needs_line(advice, resource))
            return true;
    return false;
}

static void print_line(const struct suggestion *suggestion)
{
    fputs(*suggestion->next.text ? "<code>" : "<code class=\"drop\">remove ", stdout);
    html_escape(*suggestion->next.text ? suggestion->next.text : suggestion->now.text);
    fputs("</code> ", stdout);
}

static void print_reason(const struct suggestion *suggestion, enum resource resource)
{
    printf("<span>%s: ", resource_label(resource));
    html_escape(suggestion->reason.text);
    fputs(". ", stdout);
    html_escape(suggestion->cap.text);
    fputs("</span>", stdout);
}

static void print_suggestions(const struct advice *advice)
{
    bool has_lines = changes_anything(advice);
    fputs(has_lines ? "" : "No change of request is known to be safe.", stdout);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct suggestion *suggestion = &advice->of[resource];
        bool has_line = advice_needs_line(advice, resource);
        if (!has_line && (has_lines || !*suggestion->reason.text))
            continue;
        fputs("<div>", stdout);
        if (has_line)
            print_line(suggestion);
        print_reason(suggestion, resource);
        fputs("</div>", stdout);
    }
}

void page_print_advice(const struct group *kind, const struct overview *overview)
{
    (void)overview;
    struct advice advice;
    const struct run *model = savings_model(kind);
    fputs("<td class=\"tell\">", stdout);
    if (savings_advise(&advice, kind))
        print_suggestions(&advice);
    else if (model)
        fputs("Nothing shows that these jobs are alike, so see the receipt of each.", stdout);
    else
        fputs("<span>No run of it has ended lately.</span>", stdout);
    if (model) {
        fputs("<small>The latest is job ", stdout);
        html_escape(run_label(model).text);
        fputs(".</small>", stdout);
    }
    fputs("</td>", stdout);
}

void page_print_first_step(const struct group *user, const struct overview *overview)
{
    const struct tally *kinds = &overview->of[FACET_KINDS];
    fputs("<td class=\"tell\">", stdout);
    for (size_t i = 0, tried = 0; i < kinds->count && tried < KINDS_TRIED; i++) {
        const struct group *kind = kinds->groups[i];
        if (!text_is(kind->key.user, user->key.name) || !savings_model(kind))
            continue;
        tried++;
        struct advice advice;
        if (!savings_advise(&advice, kind) || !changes_anything(&advice))
            continue;
        fputs("<b>", stdout);
        page_print_name(kind->key.name);
        fputs("</b> ", stdout);
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            if (advice_needs_line(&advice, resource))
                print_line(&advice.of[resource]);
        break;
    }
    fputs("</td>", stdout);
}
