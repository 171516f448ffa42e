/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/scratch_store.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/support.h"

void scratch_store_make(struct scratch_store *store)
{
    struct error error;
    snprintf(store->path, sizeof store->path, "/tmp/sreceipt-store.XXXXXX");
    assert_true(mkdtemp(store->path) && store_enter(&store->folder, store->path, -1, &error));
}

static int remove_one(const char *path, const struct stat *status __attribute__((unused)),
                      int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
    return remove(path);
}

void scratch_store_remove(const struct scratch_store *store)
{
    close(store->folder.fd);
    assert_int_equal(nftw(store->path, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}
