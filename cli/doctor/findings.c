#include "cli/doctor/findings.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MS_PER_SECOND 1000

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

/* A check that is stuck for good must not hold our caller's pipes open. */
static _Noreturn void run_in_child(const struct check *check, int findings)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (dup2(findings, STDOUT_FILENO) < 0 || dup2(nowhere, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    check->run();
    _exit(EXIT_SUCCESS);
}

/* False if the check fell silent before it had ended. */
static bool receive(int findings, int seconds,
                    void (*each)(void *context, const struct finding *found), void *context)
{
    struct pollfd ready = {.fd = findings, .events = POLLIN};
    struct finding held = {0}, next;
    bool is_heard;
    for (;;) {
        is_heard = poll(&ready, 1, seconds * MS_PER_SECOND) > 0;
        if (!is_heard || read(findings, &next, sizeof next) != sizeof next)
            break;
        if (!*next.id) {
            memcpy(held.fix, next.fix, sizeof held.fix);
            continue;
        }
        if (*held.id)
            each(context, &held);
        held = next;
    }
    if (*held.id)
        each(context, &held);
    return is_heard;
}

bool check_run(const struct check *check, void (*each)(void *context, const struct finding *found),
               void *context)
{
    struct finding failure = {FINDING_FAULT, "check-failed", "", ""};
    snprintf(failure.message, sizeof failure.message, "the check of the %s failed", check->name);
    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC) < 0) {
        each(context, &failure);
        return false;
    }
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        run_in_child(check, ends[1]);
    close(ends[1]);
    if (child > 0 && receive(ends[0], check->seconds, each, context)) {
        waitpid(child, &status, 0);
    } else if (child > 0) {
        kill(child, SIGKILL);
        failure = (struct finding){FINDING_FAULT, "no-answer", "", ""};
        snprintf(failure.message, sizeof failure.message,
                 "the %s does not answer: nothing came for %d s", check->name, check->seconds);
        snprintf(failure.fix, sizeof failure.fix, "%s", check->if_silent);
    }
    close(ends[0]);
    if (status != 0)
        each(context, &failure);
    return status == 0;
}
