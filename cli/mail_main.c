/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sreceipt-mail, Slurm's MailProg. slurmctld runs it as `PROGRAM -s SUBJECT RECIPIENT`, and ends it
 * after 120 s. Its output goes to slurmctld's log if it fails. */
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/pilot.h"
#include "cli/env/rights.h"
#include "cli/env/site.h"
#include "cli/env/terminal.h"
#include "cli/mail/ended_job.h"
#include "cli/mail/letter.h"
#include "cli/mail/sendmail.h"
#include "cli/sacct/rows.h"

/* For the last look in the store, which may be at a large array. */
#define READING_SECONDS 10

struct order {
    const char *subject;
    struct recipients to;
    struct ended_job job;
};

/* Prints nothing if the job has no capture. */
static bool print_receipt_mail(const void *context)
{
    const struct order *order = context;
    struct collection runs = {0};
    enum arrival arrival = ended_job_await(&runs, &order->job, site()->settings.mail.wait_s);
    if (arrival == ARRIVAL_FOUND) {
        struct run_list all = collection_list(&runs, 0);
        struct letter letter;
        letter_open(&letter);
        if (order->job.is_array && int_or(order->job.task_count, 0) != 1)
            letter_add_array(&letter, &all);
        else
            letter_add_receipts(&letter, &all);
        letter_write_mail(stdout, &letter, &order->to, order->subject);
        letter_free(&letter);
    }
    collection_free(&runs);
    return arrival != ARRIVAL_UNREADABLE;
}

/* The store is read in a child, so that no fault of its can keep the plain message from going. */
static bool compose_receipt(struct buffer *message, const struct order *order)
{
    struct child_work work = {print_receipt_mail, order, .input = "",
                              .errors = CHILD_ERRORS_PASSED_ON};
    int64_t seconds = site()->settings.mail.wait_s + READING_SECONDS;
    enum child_end end = child_run(&work, message, now_ms() + seconds * MS_PER_SEC);
    if (end == CHILD_SUCCEEDED)
        return true;
    message->length = 0;
    return print_error("the store %s, so Slurm's plain message goes",
                       end == CHILD_LATE ? "did not answer in time" : "could not be read");
}

static bool send_plain(const struct order *order)
{
    struct text_stream message;
    mime_write(text_stream_open(&message), &order->to, order->subject, "", NULL);
    text_stream_close(&message);
    bool sent = sendmail_send(&order->to, message.text) == CHILD_SUCCEEDED;
    text_stream_free(&message);
    return sent;
}

static void print_usage(FILE *out)
{
    fputs("Usage: sreceipt-mail -s SUBJECT RECIPIENT\n\n"
          "Slurm runs this as its MailProg. It puts a job's receipt in the mail about its\n"
          "end, and passes on every other mail as it is. See sreceipt-mail(8).\n",
          out);
}

int main(int argc, char *argv[])
{
    if (argc == 2 && text_is(argv[1], "--help")) {
        print_usage(stdout);
        return EXIT_OK;
    }
    if (argc != 4 || !text_is(argv[1], "-s")) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    terminal_choose_utf8();
    /* Only root or SlurmUser is sure to see the array's tasks that never started. */
    root_grant = (struct root_grant){NULL, 0, rows_become_command};
    struct order order = {.subject = argv[2]};
    bool is_clean = recipients_add(&order.to, argv[3]);
    if (!order.to.count) {
        print_error("there is nobody to send \"%.200s\" to", order.subject);
        return EXIT_UNREADABLE;
    }
    struct buffer receipt = {0};
    bool has_ended = ended_job_from_slurm(&order.job, order.subject);
    const char *store = site()->settings.store;
    if (has_ended && ended_job_is_repeat(&order.job, order.subject, store ? store : ""))
        return EXIT_OK;
    if (has_ended && !pilot_leaves_out_named(order.job.uid, getenv("SLURM_JOB_USER"),
                                             getenv("SLURM_JOB_PARTITION")))
        is_clean &= compose_receipt(&receipt, &order);
    is_clean &= receipt.length ? sendmail_send(&order.to, receipt.bytes) == CHILD_SUCCEEDED
                               : send_plain(&order);
    free(receipt.bytes);
    return is_clean ? EXIT_OK : EXIT_UNREADABLE;
}
