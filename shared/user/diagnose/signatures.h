/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines by which particular programs announce what went wrong. log_shapes.h has the rest. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_SIGNATURES_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_SIGNATURES_H

#include <stdbool.h>

#include "shared/core/capture/cause.h"

/* One failure often prints several lines. The rank says how near each is to its root. */
enum rank {
    RANK_NONE,
    RANK_NOISE,     /* it looks like an error, but healthy jobs print it */
    RANK_ECHO,      /* a launcher or a wrapper passes on that something under it failed */
    RANK_COMPLAINT, /* something could not be done, which scripts often survive */
    RANK_SETUP,     /* a module, an environment or a command was missing */
    RANK_MESSAGE,   /* a program calls it an error */
    RANK_ERROR,     /* a program's own account of why it stopped */
    RANK_SPECIFIC,  /* it names what was lacking, or a crash */
    RANK_INNER,     /* it gives the reason for the error before it */
};

/* How surely the line shows that a program stopped. */
enum certainty {
    MENTION,  /* programs print it of errors that they handle, too */
    SUSPECT,  /* a tool's complaint */
    DECLARED, /* it is labelled as an error */
    FATAL,    /* it is printed only as a program stops */
};

struct line_match {
    enum rank rank;
    enum cause cause; /* CAUSE_NONE if the line tells of a failure, but not of its kind */
    enum certainty certainty;
};

/* Of one line, without its newline. The time taken is linear in its length. */
struct line_match signature_match(const char *line);

#endif
