#include "cli/mail/recipients.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/env/message.h"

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
        return print_error("\"%.300s\" is no mail address, and is left out", text);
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
