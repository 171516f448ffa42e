/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/slurm/spank/script.h"

#include <fcntl.h>
#include <unistd.h>

#include "shared/core/capture/fingerprint.h"
#include "shared/core/util/base.h"
#include "shared/core/util/units.h"

#define BLANKS " \t"

static bool sets_errexit(const char *command)
{
    const char *flags = after_prefix(command, "set -");
    return strstr(command, "errexit") || (flags && memchr(flags, 'e', strcspn(flags, BLANKS)));
}

/* Whether the command goes on in the next line. `quote` is the one that is open, or 0. */
static bool continues(const char *line, char *quote)
{
    for (; *line; line++) {
        if (!*quote && !line[1] && (*line == '\\' || *line == '|'))
            return true;
        if (*line == '\\' && *quote != '\'' && line[1])
            line++;
        else if (*line == *quote)
            *quote = 0;
        else if (!*quote && (*line == '"' || *line == '\''))
            *quote = *line;
    }
    return *quote;
}

static void note_pipes(struct script_facts *facts, const char *command, bool ignores_sigpipe)
{
    for (const char *bar = strchr(command, '|'); bar; bar = strchr(bar + strspn(bar, "|"), '|')) {
        if (bar[1] == '|')
            continue;
        facts->hides_pipes = known_int(1);
        const char *reader = bar + 1 + strspn(bar + 1, BLANKS "&");
        if (ignores_sigpipe && (after_prefix(reader, "head") || after_prefix(reader, "grep -q") ||
                                after_prefix(reader, "grep -m")))
            facts->cuts_pipes = known_int(1);
    }
}

/* Not a test, a turn of the script's course, or a word on a failure. */
static bool does_work(const char *command)
{
    static const char *const others[] = {"[",    "((",     "if ",    "elif ", "while ",   "test ",
                                         "cd ",  "true",   ":",      "break", "continue", "exit",
                                         "echo", "return", "printf", "die",   "fail",     "{"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (after_prefix(command + strspn(command, BLANKS), others[i]))
            return false;
    return true;
}

static bool has_fallback(const char *command)
{
    const char *bars = strstr(command, "||");
    return bars && does_work(command) && does_work(bars + 2);
}

static struct script_facts facts_of(char *text)
{
    struct script_facts facts = {0};
    bool has_pipefail = false, has_command = false, writes_a_script = false,
         ignores_sigpipe = false;
    char quote = 0;
    for (int64_t number = 1; text; number++) {
        const char *line = strsep(&text, "\n"), *command = line + strspn(line, BLANKS);
        /* The #SBATCH lines of a script that this one writes are not its own. */
        writes_a_script |= number > 1 && (strstr(line, "<<") || strstr(line, "#!"));
        if (has_command && !writes_a_script && !facts.ignored_line.known &&
            after_prefix(line, "#SBATCH"))
            facts.ignored_line = known_int(number);
        if (number == 1 ? strstr(line, "sh -e") != NULL : *command != '#' && sets_errexit(command))
            facts.stops_on_error = known_int(1);
        if (!*command || *command == '#')
            continue;
        has_command = true;
        has_pipefail |= strstr(command, "pipefail") != NULL;
        /* Most programs die of SIGPIPE when their reader leaves. Python and R exit with an error.
         */
        ignores_sigpipe |= strstr(command, "py") || strstr(command, "Rscript");
        note_pipes(&facts, command, ignores_sigpipe);
        ignores_sigpipe &= continues(command, &quote);
        const char *last_word = strrchr(command, ' ');
        if (text_is(last_word ? last_word + 1 : command, "wait"))
            facts.waits_for_all = known_int(1);
        if (strstr(command, "until ") || strstr(command, "while ! ") || strstr(command, "&& break"))
            facts.retries = known_int(1);
        if (has_fallback(command))
            facts.falls_back = known_int(1);
        if (strstr(command, "kill "))
            facts.kills = known_int(1);
        if (strstr(command, "-Xmx"))
            facts.sets_heap = known_int(1);
    }
    if (has_pipefail)
        facts.hides_pipes = UNKNOWN_INT;
    return facts;
}

struct script_facts script_read(const char *path)
{
    static char text[64 * KIB];
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return (struct script_facts){0};
    ssize_t length = read(fd, text, sizeof text - 1);
    text[max(length, 0)] = '\0';
    struct script_facts facts = facts_of(text);
    facts.text = fingerprint_of_script_file(fd);
    close(fd);
    return facts;
}
