#include "cli/doctor/doctor.h"

#include <stdarg.h>

#include "cli/env/terminal.h"
#include "cli/options/command.h"

static size_t fault_count;

void doctor_say(enum finding finding, const char *format, ...)
{
    static const char *const labels[] = {[FINDING_OK] = "ok    ",
                                         [FINDING_NOTE] = "note  ",
                                         [FINDING_FAULT] = "FAULT ",
                                         [FINDING_FIX] = "      fix: "};
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fault_count += finding == FINDING_FAULT;
    fputs(labels[finding], stdout);
    human_put(stdout, text, terminal_charset_for(text));
    putchar('\n');
}

static enum exit_status doctor(const struct invocation *invocation)
{
    (void)invocation;
    struct conf_path plugin = doctor_check_plugin();
    doctor_check_store();
    if (*plugin.text)
        doctor_check_node(plugin.text);
    if (fault_count)
        printf("\n%zu fault%s.\n", fault_count, human_plural((int64_t)fault_count));
    else
        puts("\nNo faults.");
    return fault_count ? EXIT_UNREADABLE : EXIT_OK;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "check an installation, and say how to mend it",
    .description =
        "Checks the plugin, the store and this node, and changes nothing. Run it as root\n"
        "on a compute node to see all of it. The exit status is 1 if it finds a fault.\n",
    .examples = "  sudo sreceipt doctor\n",
    .run = doctor,
};
