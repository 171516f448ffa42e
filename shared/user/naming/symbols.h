/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions at places in an ELF file. The file is a user's, so a call may hang or crash, and
 * belongs in a child process. */
#ifndef SRECEIPT_SHARED_USER_NAMING_SYMBOLS_H
#define SRECEIPT_SHARED_USER_NAMING_SYMBOLS_H

#include "shared/core/capture/spots.h"

struct symbol_visitor {
    /* Is told the symbol of each spot that lies inside a function, by the spot's index. */
    void (*visit)(void *context, size_t index, const char *symbol);
    void *context;
    /* Is called last, if the file is stripped and has an MPI, math or threading library linked in.
     * May be NULL. */
    void (*note_hidden_library)(void *context);
};

/* The spots are of the file `fd`, in the order of their offsets. */
void symbols_find(int fd, struct spots spots, struct symbol_visitor visitor);

/* The function as its author knows it, without parameters, in at most `size` bytes. */
void symbol_name(char *name, size_t size, const char *symbol);

#endif
