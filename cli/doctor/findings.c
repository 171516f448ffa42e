/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/findings.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/terminal.h"
#include "cli/formats/json.h"
#include "shared/core/util/child.h"

struct finding {
    enum finding_level level;
    char id[32]; /* such as "store-full"; monitoring may rely on it */
    char message[1000];
    char fix[1000]; /* empty if there is nothing to do */
};

struct examination {
    const struct check *check;
    int64_t faults;
    json_t *findings; /* NULL if they are printed as text */
};

struct arena check_arena;

_Static_assert(sizeof(struct finding) <= PIPE_BUF, "a finding must arrive whole");

/* A fix travels as a finding of its own, with no id. */
static void send_finding(const struct finding *finding)
{
    if (write(STDOUT_FILENO, finding, sizeof *finding) != sizeof *finding)
        _exit(EXIT_FAILURE);
}

void finding_say(enum finding_level level, const char *id, const char *format, ...)
{
    struct finding finding = {.level = level};
    snprintf(finding.id, sizeof finding.id, "%s", id);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.message, sizeof finding.message, format, arguments);
    va_end(arguments);
    send_finding(&finding);
}

void finding_fix(const char *format, ...)
{
    struct finding finding = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.fix, sizeof finding.fix, format, arguments);
    va_end(arguments);
    send_finding(&finding);
}

static void print_line(const char *label, const char *text)
{
    fputs(label, stdout);
    human_put(stdout, text, terminal_charset_for(text));
    putchar('\n');
}

static void take_finding(struct examination *examination, const struct finding *finding)
{
    static const char *const labels[] = {"ok    ", "note  ", "FAULT "};
    static const char *const levels[] = {"ok", "note", "fault"};
    if (!*finding->id)
        return;
    examination->faults += finding->level == FINDING_FAULT;
    if (!examination->findings) {
        print_line(labels[finding->level], finding->message);
        if (*finding->fix)
            print_line("      fix: ", finding->fix);
        return;
    }
    json_t *object = must(json_object());
    json_put(object, "check", json_of_text(examination->check->name));
    json_put(object, "id", json_of_text(finding->id));
    json_put(object, "level", json_of_text(levels[finding->level]));
    json_put(object, "message", json_of_text(finding->message));
    json_put(object, "fix", json_of_text(*finding->fix ? finding->fix : NULL));
    json_push(examination->findings, object);
}

static bool run_check(const void *argument)
{
    const struct check *check = argument;
    check->run();
    return true;
}

/* Passes findings on until the check has ended, or has fallen silent. */
static void receive(struct examination *examination, struct child *child)
{
    struct finding held = {0}, next;
    size_t taken = 0;
    while (child->pid && child_listen(child, now_ms() + examination->check->seconds * MS_PER_SEC)) {
        for (; taken + sizeof next <= child->output.length; taken += sizeof next) {
            memcpy(&next, child->output.bytes + taken, sizeof next);
            /* The check may have read users' files, so root takes nothing in it on trust. */
            next.id[sizeof next.id - 1] = next.fix[sizeof next.fix - 1] = '\0';
            next.message[sizeof next.message - 1] = '\0';
            next.level = (unsigned)next.level < FINDING_FAULT ? next.level : FINDING_FAULT;
            if (!*next.id) {
                memcpy(held.fix, next.fix, sizeof held.fix);
                continue;
            }
            take_finding(examination, &held);
            held = next;
        }
    }
    take_finding(examination, &held);
}

static bool check_run(struct examination *examination, const struct check *check)
{
    examination->check = check;
    struct finding failure = {FINDING_FAULT, "check-failed", "", ""};
    snprintf(failure.message, sizeof failure.message, "the check of the %s failed", check->name);
    struct child child;
    child_start(&child, &(struct child_work){run_check, check, .errors = CHILD_ERRORS_DROPPED,
                                             .keeps_descriptors = true});
    receive(examination, &child);
    if (child.pid) {
        failure = (struct finding){FINDING_FAULT, "no-answer", "", ""};
        snprintf(failure.message, sizeof failure.message,
                 "the %s does not answer: nothing came for %d s", check->name, check->seconds);
        snprintf(failure.fix, sizeof failure.fix, "%s", check->if_silent);
    }
    bool succeeded = child.succeeded;
    child_discard(&child);
    if (!succeeded)
        take_finding(examination, &failure);
    return succeeded;
}

int64_t checks_run(const struct check checks[], size_t count, bool as_json)
{
    struct examination examination = {.findings = as_json ? must(json_array()) : NULL};
    bool store_hangs = false;
    /* A store that has just hung is not waited for twice. */
    for (const struct check *check = checks; check < checks + count; check++)
        if (!check->reads_store || !store_hangs)
            store_hangs |= !check_run(&examination, check) && check->reads_store;
    int64_t faults = examination.faults;
    if (as_json) {
        json_t *object = must(json_object());
        json_put(object, "healthy", json_boolean(!faults));
        json_put(object, "faults", json_of_int(known_int(faults)));
        json_put(object, "findings", examination.findings);
        json_dumpf(object, stdout, JSON_INDENT(2));
        putchar('\n');
        json_decref(object);
    } else {
        printf("\n%s fault%s.\n", faults ? human_count(faults).text : "No", human_plural(faults));
    }
    return faults;
}
