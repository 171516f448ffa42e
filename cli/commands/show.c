/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/commands/show.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/env/rights.h"
#include "cli/env/users.h"
#include "cli/formats/formats.h"
#include "cli/options/command.h"
#include "cli/read/collection.h"
#include "cli/read/slurm_scan.h"
#include "cli/view/array.h"
#include "shared/core/util/child.h"
#include "shared/user/diagnose/log_quote.h"
#include "shared/user/diagnose/phases.h"

#define LOG_PATIENCE_MS 5000

enum {
    SHOW_ALL,
    SHOW_NOW,
    SHOW_USER,
    SHOW_ME,
    SHOW_SACCT,
};

static const struct command_option options[] = {
    {"all", NULL, "every task, node, step, program and figure", 'a'},
    {"now", NULL, "ask a running job's nodes for this moment's figures", 0},
    {"user", "USER", "look for the job among this user's", 'u'},
    {"me", NULL, "look for it only among your own", 0},
    SACCT_OPTION,
};

static bool is_rerun(const struct run *earlier, const struct run *later)
{
    return earlier->job_id.known && earlier->uid.value == later->uid.value &&
           later->restart.value > earlier->restart.value &&
           run_compare_clusters(earlier, later) == 0;
}

/* Leaves only the runs of the first job in the list, and loads them. */
static const struct run **load_job(struct run_list *list, struct arena *arena)
{
    const struct run **runs = NULL;
    size_t count = 0, capacity = 0;
    for (; count < list->count && list->items[count].job_id == list->items[0].job_id; count++) {
        const struct run *run = collection_load(list->collection, &list->items[count], arena);
        if (count && !is_rerun(runs[count - 1], run))
            break;
        runs = must(arena_grow(arena, runs, count, &capacity, sizeof *runs));
        runs[count] = run;
    }
    list->count = count;
    return runs;
}

static void print_run(const struct format *format, struct document *document, const struct run *run,
                      const struct look *look)
{
    struct study study;
    struct last_minute minute;
    run = run_study(&study, run);
    if (look && look->change_count) {
        last_minute_of(&minute, run, look);
        document->last_minute = &minute;
    }
    format->print_run(document, run);
    document->last_minute = NULL;
    document->count++;
}

/* Prints the first job among the runs. Returns how many of them were that job's. `look` may be
 * NULL, and is otherwise of the last of them all. */
static size_t print_job(const struct format *format, struct document *document,
                        struct run_list list, const struct look *look, struct arena *arena)
{
    size_t remaining = list.count;
    size_t extent = format->print_array && !document->all ? array_extent(&list) : 0;
    if (extent) {
        list.count = extent;
        format->print_array(document, &list);
        document->count++;
        return extent;
    }
    const struct run **runs = load_job(&list, arena);
    extent = list.count;
    bool only_last = format->last_run_only || (format->print_reruns && !document->all);
    for (size_t i = only_last ? extent - 1 : 0; i < extent; i++)
        print_run(format, document, runs[i], i + 1 == remaining ? look : NULL);
    if (extent > 1 && format->print_reruns)
        format->print_reruns(runs, extent);
    return extent;
}

struct quoting {
    struct collection *collection;
    bool summarises_arrays;
};

/* What the child tells of one run. Four texts follow it, which each end with a NUL. */
struct quote {
    size_t index;
    struct log_progress progress;
    bool is_echo;
    bool log_is_gone;
};

static void write_quote(struct collection *collection, size_t index, struct arena *arena)
{
    struct run run = *collection_at(collection, index);
    log_quote(&run, arena);
    struct quote quote = {index, run.logged_cause.progress, run.cause_line_is_echo,
                          run.log_is_gone};
    file_write(child_output_fd(), (const char *)&quote, sizeof quote);
    dprintf(child_output_fd(), "%s%c%s%c%s%c%s%c", run.cause_line ? run.cause_line : "", 0,
            run.last_line ? run.last_line : "", 0, run.last_lines ? run.last_lines : "", 0,
            run.quoted_path ? run.quoted_path : "", 0);
}

/* The summary of an array quotes one task for each cause, so the others' logs stay unopened. */
static bool write_quotes(const void *argument)
{
    const struct quoting *quoting = argument;
    struct collection *collection = quoting->collection;
    struct arena arena = {0};
    maybe_int quoted_array[CAUSE_COUNT] = {0};
    for (size_t i = 0; i < collection->count; i++) {
        const struct kept_run *run = &collection->items[i];
        maybe_int *quoted = &quoted_array[run->cause];
        bool is_repeat = run->is_task && quoted->known && quoted->value == run->group_id;
        if (run->may_be_quoted && !(quoting->summarises_arrays && is_repeat))
            write_quote(collection, i, &arena);
        *quoted = (maybe_int){run->group_id, run->is_task};
        arena_reset(&arena);
    }
    arena_free(&arena);
    return true;
}

static void read_quotes(struct collection *collection, const char *at, const char *end)
{
    for (struct quote quote; (size_t)(end - at) > sizeof quote;) {
        memcpy(&quote, at, sizeof quote);
        at += sizeof quote;
        struct run run = *collection_at(collection, quote.index);
        run.logged_cause.progress = quote.progress;
        run.cause_line_is_echo = quote.is_echo;
        run.log_is_gone = quote.log_is_gone;
        const char **texts[] = {&run.cause_line, &run.last_line, &run.last_lines, &run.quoted_path};
        for (size_t n = 0; n < COUNT_OF(texts); n++) {
            if (!memchr(at, '\0', (size_t)(end - at)))
                return;
            *texts[n] = *at ? at : NULL;
            at += strlen(at) + 1;
        }
        collection_replace(collection, quote.index, &run);
    }
}

/* A log's filesystem may hang, and be the very reason why the job failed. */
static void quote_causes(struct collection *collection, bool summarises_arrays)
{
    size_t first = 0;
    while (first < collection->count && !collection->items[first].may_be_quoted)
        first++;
    if (first == collection->count)
        return;
    struct child child = {0};
    child_start(&child,
                &(struct child_work){write_quotes, &(struct quoting){collection, summarises_arrays},
                                     .errors = CHILD_ERRORS_DROPPED, .max_output_bytes = GIB,
                                     .keep = {collection->spill.fd}});
    while (child.pid && child_listen(&child, now_ms() + LOG_PATIENCE_MS))
        continue;
    if (child.pid)
        print_error("a log's filesystem does not answer, so the log is not quoted");
    if (child.output.length)
        read_quotes(collection, child.output.bytes, child.output.bytes + child.output.length);
    child_discard(&child);
}

bool show_read(struct collection *collection, const char *operand, maybe_int owner,
               bool summarises_arrays)
{
    bool whole = collection_read(collection, operand, owner);
    collection_add_unstarted(collection, summarises_arrays && !strchr(operand, '_'));
    return whole;
}

static bool spans_clusters(const struct collection *collection)
{
    const char *first = NULL;
    for (size_t i = 0; i < collection->count; i++) {
        const char *cluster = collection->items[i].cluster;
        if (first && cluster && !text_is(first, cluster))
            return true;
        first = first ? first : cluster;
    }
    return false;
}

void show_print(const struct format *format, struct document *document,
                struct collection *collection, const struct look *look)
{
    if (caller_uid() != 0)
        quote_causes(collection, format->print_array && !document->all);
    document->names_clusters = spans_clusters(collection);
    struct arena arena = {0};
    for (size_t done = 0; done < collection->count; arena_reset(&arena))
        done += print_job(format, document, collection_list(collection, done), look, &arena);
    arena_free(&arena);
}

struct prose show_lack(const struct look *look)
{
    struct prose lack = {""};
    if (*look->lack.text)
        prose_add(&lack, "%s figures are from the last checkpoint: %s.",
                  look->change_count ? "Some" : "The",
                  human_text(look->lack.text, CHARSET_ASCII, 400).text);
    return lack;
}

/* False if something could not be read. */
static bool show_operand(const struct format *format, struct document *document,
                         const char *operand, maybe_int owner)
{
    struct collection stored = {0}, fresh = {0};
    bool whole = show_read(&stored, operand, owner, format->print_array && !document->all);
    if (document->now) {
        struct look look = {0};
        look_into(&look, &stored, &fresh);
        if (*look.lack.text)
            print_error("%s", show_lack(&look).text);
        show_print(format, document, &fresh, &look);
    } else {
        show_print(format, document, &stored, NULL);
    }
    collection_free(&stored);
    collection_free(&fresh);
    return whole;
}

static enum exit_status show(const struct invocation *invocation)
{
    const char *const *chosen = invocation->options;
    const struct format *format = invocation->format;
    maybe_int owner = chosen[SHOW_ME] ? known_int(caller_uid()) : UNKNOWN_INT;
    if (chosen[SHOW_USER])
        owner = user_id(chosen[SHOW_USER]);
    if (chosen[SHOW_USER] && !owner.known)
        return usage_error(&show_command, "there is no user \"%s\"", chosen[SHOW_USER]);
    const char *own_job = invocation->operand_count ? NULL : getenv("SLURM_JOB_ID");
    if (!invocation->operand_count && !units_parse_count(own_job).known)
        return usage_error(&show_command, "name a job, file or folder to show, or \"last\"");

    slurm_scan_allow(chosen[SHOW_SACCT]);
    struct document document = {.all = chosen[SHOW_ALL], .now = chosen[SHOW_NOW]};
    bool whole = !own_job || show_operand(format, &document, own_job, owner);
    for (size_t i = 0; i < invocation->operand_count; i++)
        whole &= show_operand(format, &document, invocation->operands[i], owner);
    if (format->end_document)
        format->end_document(&document);
    return whole ? EXIT_OK : EXIT_UNREADABLE;
}

const struct command show_command = {
    .name = "show",
    .summary = "the receipt of a job, or of the captures in a file or folder",
    .operands = "JOB|FILE|DIR|-...",
    .description = "Prints how each job ended, what it asked for and used, and what to change.\n"
                   "A JOB is 123, 123_4, 123+1 or slurm-123.out; an array gets one summary.\n"
                   "A FILE holds captures, or the output of \"scontrol show job\".\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes_format = format_prints_runs,
    .examples = "  sreceipt 123\n"
                "  sreceipt --now 123\n"
                "  sreceipt --html 123 >123.html\n"
                "  scontrol show job 123 | sreceipt -\n",
    .run = show,
};
