/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/mail/sendmail.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/env/site.h"
#include "cli/env/terminal.h"
#include "cli/env/text_stream.h"
#include "shared/core/util/base.h"

#define MAX_OPTIONS 5
/* Quoted-printable text never holds "=_", so no body can end its own part. */
#define BOUNDARY "=_sreceipt"
#define ENCODED_LINE_COLUMNS 76
#define PLAIN_SUBJECT_MAX_BYTES 900
/* With its brackets, the header's name and one more character, a word's line has 76 columns. */
#define WORD_COLUMNS 43

#define BLANKS " \t\r\n"

static bool is_address(const char *text)
{
    const char *domain = strchr(text, '@');
    if ((!isalnum((unsigned char)*text) && *text != '_') || strlen(text) > ADDRESS_MAX_BYTES ||
        (domain && (!domain[1] || strchr(domain + 1, '@'))))
        return false;
    for (; *text; text++)
        if (!isascii(*text) || (!isalnum(*text) && !strchr("@._-+='", *text)))
            return false;
    return true;
}

bool recipients_add_one(struct recipients *recipients, const char *text)
{
    if (!is_address(text))
        return print_error("\"%.300s\" is not a mail address, and is left out", text);
    if (recipients->count == RECIPIENTS_MAX)
        return print_error("%s is left out: a mail has at most %d recipients", text,
                           RECIPIENTS_MAX);
    snprintf(recipients->addresses[recipients->count++], sizeof *recipients->addresses, "%s", text);
    return true;
}

/* Blanks part addresses too, but the words of a name are not taken for users. */
static bool add_item(struct recipients *recipients, char *item)
{
    char *bracketed = strchr(item, '<'), *rest = NULL;
    if (bracketed && strchr(bracketed, '>')) {
        bracketed++;
        return recipients_add_one(recipients, strsep(&bracketed, ">"));
    }
    bool all = true;
    for (const char *word = strtok_r(item, BLANKS, &rest); word;
         word = strtok_r(NULL, BLANKS, &rest))
        all &= recipients_add_one(recipients, word);
    return all;
}

bool recipients_add(struct recipients *recipients, const char *list)
{
    char *copy = must(strdup(list));
    bool all = true;
    for (char *rest = copy; rest;)
        all &= add_item(recipients, strsep(&rest, ",;"));
    free(copy);
    return all;
}

void sendmail_become(char *const addresses[])
{
    struct recipients to = {0};
    for (; *addresses; addresses++)
        if (!recipients_add_one(&to, *addresses))
            return;
    const struct mail_settings *settings = &site()->settings.mail;
    const char *arguments[MAX_OPTIONS + RECIPIENTS_MAX + 1] = {settings->sendmail, "-i"};
    size_t count = 2;
    if (settings->from) {
        arguments[count++] = "-f";
        arguments[count++] = settings->from;
    }
    arguments[count++] = "--";
    for (size_t i = 0; i < to.count; i++)
        arguments[count++] = to.addresses[i];
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execv(settings->sendmail, (char *const *)arguments);
    print_error("cannot run %s: %s; sendmail= on the plugin's line sets its path",
                settings->sendmail, strerror(errno));
}

static bool run_sendmail(const void *context)
{
    const struct recipients *to = context;
    const char *addresses[RECIPIENTS_MAX + 1] = {0};
    for (size_t i = 0; i < to->count; i++)
        addresses[i] = to->addresses[i];
    caller_exec(sendmail_become, addresses);
}

enum child_end sendmail_send(const struct recipients *to, const char *message)
{
    struct child_work work = {run_sendmail, to, .input = message, .keeps_descriptors = true,
                              .errors = CHILD_ERRORS_PASSED_ON};
    enum child_end end = child_run(&work, NULL, now_ms() + SENDMAIL_SECONDS * MS_PER_SEC);
    if (end == CHILD_FAILED)
        print_error("sendmail did not take the mail to %s", to->addresses[0]);
    if (end == CHILD_LATE)
        print_error("sendmail did not finish in %d s, so the mail to %s may be lost",
                    SENDMAIL_SECONDS, to->addresses[0]);
    return end;
}

/* A reader would decode "=?" in a plain subject, and might find a newline there. */
static bool can_stand_as_it_is(const char *subject)
{
    for (const char *at = subject; *at; at++)
        if (!isascii(*at))
            return false;
    return strlen(subject) <= PLAIN_SUBJECT_MAX_BYTES && !strstr(subject, "=?");
}

/* RFC 2047. A word holds whole characters. */
static void write_encoded_words(FILE *out, const char *text)
{
    int columns = 0;
    fputs("=?UTF-8?Q?", out);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (columns >= WORD_COLUMNS && (*at & 0xc0) != 0x80) {
            fputs("?=\n =?UTF-8?Q?", out);
            columns = 0;
        }
        if (*at == ' ' || (isascii(*at) && isalnum(*at)))
            columns += fprintf(out, "%c", *at == ' ' ? '_' : *at);
        else
            columns += fprintf(out, "=%02X", *at);
    }
    fputs("?=", out);
}

static void write_subject(FILE *out, const char *subject)
{
    struct text_stream inert;
    human_put(text_stream_open(&inert), subject, terminal_charset_for(subject));
    text_stream_close(&inert);
    fputs("Subject: ", out);
    if (can_stand_as_it_is(inert.text))
        fputs(inert.text, out);
    else
        write_encoded_words(out, inert.text);
    fputc('\n', out);
    text_stream_free(&inert);
}

/* A dot or "From " at the start of a line means something to some mail programs. */
static bool needs_quoting(const char *at, int column)
{
    if (*at == ' ')
        return at[1] == '\n' || !at[1];
    if (column == 0 && (*at == '.' || after_prefix(at, "From ")))
        return true;
    return *at == '=' || !isascii(*at) || !isprint(*at);
}

static void write_part(FILE *out, const char *subtype, const char *text)
{
    fprintf(out,
            "Content-Type: text/%s; charset=UTF-8\n"
            "Content-Transfer-Encoding: quoted-printable\n\n",
            subtype);
    int column = 0;
    for (const char *at = text; *at; at++) {
        if (*at == '\n') {
            fputc('\n', out);
            column = 0;
            continue;
        }
        if (column + (int)strlen("=XX=") > ENCODED_LINE_COLUMNS) {
            fputs("=\n", out);
            column = 0;
        }
        column += fprintf(out, needs_quoting(at, column) ? "=%02X" : "%c", (unsigned char)*at);
    }
}

void mime_write(FILE *out, const struct recipients *to, const char *subject, const char *text,
                const char *html)
{
    const char *from = site()->settings.mail.from;
    if (from)
        fprintf(out, "From: %s\n", from);
    for (size_t i = 0; i < to->count; i++)
        fprintf(out, "%s%s", i ? ",\n " : "To: ", to->addresses[i]);
    fputc('\n', out);
    write_subject(out, subject);
    fprintf(out, "Date: %s\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n",
            units_local_time(time(NULL), "%a, %d %b %Y %H:%M:%S %z", "").text);
    if (!html) {
        write_part(out, "plain", text);
        return;
    }
    fputs("Content-Type: multipart/alternative; boundary=\"" BOUNDARY "\"\n\n--" BOUNDARY "\n",
          out);
    write_part(out, "plain", text);
    fputs("\n--" BOUNDARY "\n", out);
    write_part(out, "html", html);
    fputs("\n--" BOUNDARY "--\n", out);
}
