/* How `sreceipt` exits. Scripts depend on these numbers. */
#ifndef SRECEIPT_CLI_ENV_EXIT_STATUS_H
#define SRECEIPT_CLI_ENV_EXIT_STATUS_H

enum exit_status {
    EXIT_OK = 0,
    EXIT_UNREADABLE = 1, /* something asked for could not be read, or done */
    EXIT_USAGE = 2,
};

#endif
