/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that root does for a reader that has given up root; see rights.h. It trusts no request. */
#ifndef SRECEIPT_CLI_ENV_ROOT_SERVICE_H
#define SRECEIPT_CLI_ENV_ROOT_SERVICE_H

#include "shared/core/util/child.h"
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* What a command needs, beyond reading the store. */
struct root_grant {
    char *const *paths; /* its operands, of which any may be a file or folder */
    size_t path_count;
    /* Checks the words and runs a program with them, or returns. May be NULL. */
    void (*become)(char *const words[]);
};

enum root_request {
    ROOT_OPEN, /* for reading: a path, its flags in `number`, and its folder unless that is "." */
    ROOT_MAKE_TEMP_FILE,
    ROOT_RUN, /* words, three standard streams, and a pipe that gets the exit status */
};

/* The answer to the first two has a descriptor, or errno in `number`. */
struct root_message {
    int fds[PACKET_MAX_FDS];
    size_t fd_count;
    size_t length; /* of the words */
    enum root_request kind;
    int number;
    char words[2 * PATH_MAX]; /* each with its NUL */
};

/* Fails with ENAMETOOLONG. */
bool root_message_add(struct root_message *message, const char *word);
bool root_message_send(int socket, const struct root_message *message);
/* False at the end, and for what is no message. */
bool root_message_get(int socket, struct root_message *message);

/* Answers until the reader has ended. */
void root_serve(int socket, const struct root_grant *grant);

/* TMPDIR, or else /tmp. */
const char *temp_folder(void);
int temp_file_make(void);

#endif
