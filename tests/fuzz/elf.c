/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's program, and the names in it. */
#include <sys/mman.h>

#include "shared/core/capture/classes.h"
#include "shared/user/naming/symbols.h"
#include "tests/fuzz/files.h"

static void use_symbol(void *context, size_t index, const char *symbol)
{
    (void)context, (void)index;
    struct hot_function function = {0};
    symbol_name(function.name, sizeof function.name, symbol);
    require(*function.name && strlen(function.name) < sizeof function.name);
    require(class_of_function(symbol, CLASS_OWN) < CLASS_COUNT);
    require(kernel_work_of(symbol) < KERNEL_WORK_COUNT);
}

static void ignore_library(void *context)
{
    (void)context;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct spot spots[64] = {0};
    for (size_t i = 0; i < COUNT_OF(spots); i++)
        spots[i].offset = (maybe_int){(int64_t)i * 24, i > 0};
    int fd = memfd_create("elf", 0);
    require(file_write(fd, (const char *)data, size));
    symbols_find(fd, (struct spots){spots, COUNT_OF(spots)},
                 (struct symbol_visitor){use_symbol, NULL, ignore_library});
    close(fd);
    return 0;
}
