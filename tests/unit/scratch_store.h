/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A store in /tmp, with the caller's own folder. */
#ifndef SRECEIPT_TEST_SCRATCH_STORE_H
#define SRECEIPT_TEST_SCRATCH_STORE_H

#include "shared/user/store/write.h"

struct scratch_store {
    char path[64];
    struct user_folder folder;
};

void scratch_store_make(struct scratch_store *store);
void scratch_store_remove(const struct scratch_store *store);

#endif
