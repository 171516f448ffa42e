#include "cli/commands/chore_options.h"

#define DEFAULT_TIMEOUT_S 60

enum exit_status chore_parse(struct chore *chore, const struct invocation *invocation,
                             bool needs_age)
{
    const char *age = invocation->options[CHORE_OLDER_THAN];
    const char *timeout = invocation->options[CHORE_TIMEOUT];
    maybe_int age_s = units_parse_span(age);
    /* "6m" might mean months, and a bare number days: taken otherwise, they would empty the store.
     */
    if (needs_age && (!age_s.known || !strchr("shdw", age[strlen(age) - 1])))
        return usage_error(invocation->command,
                           "%s needs --older-than with an age in s, h, d or w, such as 180d",
                           invocation->command->name);
    chore->cutoff = max(0, time(NULL) - age_s.value);
    chore->dry_run = invocation->options[CHORE_DRY_RUN] != NULL;
    chore->timeout_s = timeout ? units_parse_span(timeout).value : DEFAULT_TIMEOUT_S;
    if (chore->timeout_s <= 0)
        return usage_error(invocation->command, "--timeout takes a time such as 90s or 10m");
    return EXIT_OK;
}
