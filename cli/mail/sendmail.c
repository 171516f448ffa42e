#include "cli/mail/sendmail.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/exit_status.h"
#include "cli/env/message.h"
#include "cli/env/site.h"

#define MAX_OPTIONS 5

static int become_sendmail(const void *context)
{
    const struct recipients *to = context;
    const struct mail_settings *settings = &site()->settings.mail;
    const char *arguments[MAX_OPTIONS + RECIPIENTS_MAX + 1] = {settings->sendmail, "-i"};
    size_t count = 2;
    if (settings->from) {
        arguments[count++] = "-f";
        arguments[count++] = settings->from;
    }
    arguments[count++] = "--";
    for (size_t i = 0; i < to->count; i++)
        arguments[count++] = to->addresses[i];
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execv(settings->sendmail, (char *const *)arguments);
    print_error("cannot run %s: %s; sendmail= on the plugin's line sets its path",
                settings->sendmail, strerror(errno));
    return EXIT_UNREADABLE;
}

enum bounded_end sendmail_send(const struct recipients *to, const char *message)
{
    struct buffer output = {0};
    enum bounded_end end = bounded_run(become_sendmail, to, message, &output, SENDMAIL_SECONDS);
    free(output.bytes);
    if (end == BOUNDED_FAILED)
        print_error("sendmail did not take the mail to %s", to->addresses[0]);
    if (end == BOUNDED_LATE)
        print_error("sendmail did not finish in %d s, so the mail to %s may be lost",
                    SENDMAIL_SECONDS, to->addresses[0]);
    return end;
}
