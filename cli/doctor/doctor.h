/* The checks of `sreceipt doctor`, and how they speak. */
#ifndef SRECEIPT_CLI_DOCTOR_DOCTOR_H
#define SRECEIPT_CLI_DOCTOR_DOCTOR_H

#include "cli/env/site.h"

enum finding {
    FINDING_OK,
    FINDING_NOTE,  /* worth knowing, or could not be checked here */
    FINDING_FAULT, /* makes the exit status 1 */
    FINDING_FIX,   /* what to do about the finding before it */
};

void doctor_say(enum finding finding, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns the path of the plugin; empty if it is not there. */
struct conf_path doctor_check_plugin(void);
void doctor_check_store(void);
void doctor_check_node(const char *plugin);

#endif
