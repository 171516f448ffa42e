/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/job/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <syslog.h>

#include "plugin/common/protocol/event.h"
#include "shared/core/text/inert.h"

static char reply[REPLY_MAX_BYTES] = {REPLY_DONE};
static bool spoken[TOPIC_COUNT];

void log_error(enum topic topic, const char *format, ...)
{
    if (spoken[topic])
        return;
    spoken[topic] = true;
    struct error message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    size_t length = strlen(reply);
    snprintf(reply + length, sizeof reply - length, "%s\n",
             human_text(message.text, CHARSET_ASCII, sizeof message.text).text);
}

static void add_warning(void *flag, const char *message)
{
    log_error((enum topic)((bool *)flag - spoken), "%s", message);
}

const struct warnings *log_warnings(enum topic topic)
{
    static struct warnings warnings[TOPIC_COUNT];
    warnings[topic] = (struct warnings){add_warning, &spoken[topic]};
    return &warnings[topic];
}

void log_reply(int socket, bool waiting)
{
    if (send(socket, reply, waiting ? strlen(reply) : 1, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 &&
        waiting)
        reply[1] = '\0';
}

void log_reset(void)
{
    reply[1] = '\0';
    memset(spoken, 0, sizeof spoken);
}

const char *log_take(void)
{
    return reply + 1;
}

void log_flush(uint32_t job_id)
{
    char *rest = NULL;
    for (char *line = strtok_r(reply + 1, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        syslog(LOG_DAEMON | LOG_WARNING, "sreceipt: job %" PRIu32 ": %s", job_id, line);
    reply[1] = '\0';
}
