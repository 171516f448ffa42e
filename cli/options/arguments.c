/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/options/arguments.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/options/words.h"

#define FIRST_LONG_CODE 256

/* What sacct, squeue and reportseff call our options. */
static const struct {
    const char *theirs, *ours;
} aliases[] = {
    {"format", "output"}, {"starttime", "since"},    {"endtime", "until"},
    {"job", "jobs"},      {"no-header", "noheader"},
};

static void offer_name(struct arguments *arguments, const char *name, bool has_value)
{
    int i = 0;
    while (arguments->names[i].name && !text_is(arguments->names[i].name, name))
        i++;
    if (i == MAX_OFFERED_OPTIONS)
        abort();
    arguments->names[i] = (struct option){name, has_value, NULL, FIRST_LONG_CODE + i};
}

void arguments_offer(struct arguments *arguments, const struct command_option *option)
{
    offer_name(arguments, option->name, option->value);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_is(aliases[i].ours, option->name))
            offer_name(arguments, aliases[i].theirs, option->value);
    *arguments->letters = ':';
    if (!strchr(arguments->letters, option->letter))
        snprintf(strchr(arguments->letters, '\0'), sizeof "x:", option->value ? "%c:" : "%c",
                 option->letter);
}

/* `word` is the whole of what was typed, such as "--jsno=1" or "-xy". */
static enum exit_status explain_unknown(const struct arguments *arguments, const char *word)
{
    if (optopt >= FIRST_LONG_CODE)
        return usage_error(NULL, "--%s takes no value",
                           arguments->names[optopt - FIRST_LONG_CODE].name);
    if (optopt && !after_prefix(word, "--"))
        return usage_error(NULL, "there is no option -%c", optopt);
    char name[40];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    struct near_miss miss = {.typed = name + strspn(name, "-")};
    for (size_t i = 0; arguments->names[i].name; i++)
        near_miss_consider(&miss, arguments->names[i].name);
    return usage_error(NULL, "there is no option %s%s", name, near_miss_hint(&miss, "--").text);
}

enum exit_status arguments_parse(struct arguments *arguments, int argc, char *argv[])
{
    /* A word such as "-an" holds an option for each letter. */
    size_t capacity = 1;
    for (int i = 0; i < argc; i++)
        capacity += *argv[i] == '-' ? strlen(argv[i]) : 1;
    arguments->options = must(calloc(capacity, sizeof *arguments->options));
    arguments->operands = must(calloc(capacity, sizeof *arguments->operands));

    for (int code;
         (code = getopt_long(argc, argv, arguments->letters, arguments->names, NULL)) != -1;) {
        if (code == ':')
            return usage_error(NULL, "%s needs a value", argv[optind - 1]);
        if (code == '?')
            return explain_unknown(arguments, argv[optind - 1]);
        struct typed_option *typed = &arguments->options[arguments->option_count++];
        *typed = (struct typed_option){NULL, {'-', (char)code}, optarg ? optarg : ""};
        if (code >= FIRST_LONG_CODE) {
            typed->name = arguments->names[code - FIRST_LONG_CODE].name;
            snprintf(typed->spelling, sizeof typed->spelling, "--%s", typed->name);
        }
    }
    for (int i = optind; i < argc; i++)
        arguments->operands[arguments->operand_count++] = argv[i];
    return EXIT_OK;
}

bool typed_option_is(const struct typed_option *typed, const struct command_option *option)
{
    if (!typed->name)
        return typed->spelling[1] == option->letter;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_is(typed->name, aliases[i].theirs) && text_is(option->name, aliases[i].ours))
            return !text_is(option->value, "FILE"); /* --format=cpu must write no file "cpu" */
    return text_is(typed->name, option->name);
}
