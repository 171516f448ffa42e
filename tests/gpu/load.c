/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/gpu/load.h"

#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/gpu/cuda_api.h"

#define KERNELS "tests/gpu/kernels.ptx"
#define KERNEL_MS 50
#define WARP_THREADS 32
/* Few enough for all blocks to run at once, so that a kernel takes the time that it is given. */
#define BLOCKS_PER_SM 4
#define BLOCK_THREADS 256

#define AS_MEMBER(member, symbol, ...) int (*member)(__VA_ARGS__);
#define AS_SYMBOL(member, symbol, ...) {#symbol, offsetof(struct cuda, member)},

static struct cuda {
    CUDA_CALLS(AS_MEMBER)
} cuda;

struct work {
    void *kernel;
    unsigned blocks, threads;
    cuda_address memory;
};

static bool succeeds(int status, const char *call)
{
    if (status)
        dprintf(STDOUT_FILENO, "CUDA's error %d in %s\n", status, call);
    return !status;
}
#define CUDA(call) succeeds(cuda.call, #call)

static bool load_driver(void)
{
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {CUDA_CALLS(AS_SYMBOL)};
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *function = library ? dlsym(library, symbols[i].name) : NULL;
        if (!function) {
            dprintf(STDOUT_FILENO, "%s\n", dlerror());
            return false;
        }
        memcpy((char *)&cuda + symbols[i].offset, &function, sizeof function);
    }
    return true;
}

static bool prepare(struct work *work, enum load load)
{
    int device = 0, sms = 0;
    void *context = NULL, *module = NULL;
    if (!load_driver() || !CUDA(init(0)) || !CUDA(device(&device, 0)) ||
        !CUDA(attribute(&sms, CUDA_MULTIPROCESSOR_COUNT, device)) ||
        !CUDA(retain_context(&context, device)) || !CUDA(set_context(context)))
        return false;
    if (load == LOAD_OPENED)
        return true;
    if (load == LOAD_ALLOCATION || load == LOAD_MEMORY)
        return CUDA(allocate(&work->memory, (size_t)LOAD_ALLOCATION_MIB * MIB));
    work->blocks = load == LOAD_SPIN ? 1 : (unsigned)sms * BLOCKS_PER_SM;
    work->threads = load == LOAD_SPIN ? WARP_THREADS : BLOCK_THREADS;
    return CUDA(load_module(&module, KERNELS)) &&
           CUDA(function(&work->kernel, module, load == LOAD_TENSOR ? "tensor" : "multiply")) &&
           (load == LOAD_BAD_ADDRESS || CUDA(allocate(&work->memory, sizeof(float))));
}

static bool launch(struct work *work, unsigned long long ms)
{
    unsigned long long ns = ms * 1000000;
    void *parameters[] = {&ns, &work->memory};
    return CUDA(
        launch(work->kernel, work->blocks, 1, 1, work->threads, 1, 1, 0, NULL, parameters, NULL));
}

static bool work_once(struct work *work, enum load load)
{
    size_t half = (size_t)LOAD_ALLOCATION_MIB * MIB / 2;
    switch (load) {
    case LOAD_SPIN:
    case LOAD_FULL:
    case LOAD_TENSOR:
        return launch(work, KERNEL_MS) && CUDA(synchronise());
    case LOAD_MEMORY:
        return CUDA(copy(work->memory, work->memory + half, half)) && CUDA(synchronise());
    case LOAD_BURSTS:
        return launch(work, LOAD_BURST_MS) && CUDA(synchronise());
    default:
        return poll(NULL, 0, KERNEL_MS) == 0;
    }
}

bool load_run(const void *load_pointer)
{
    enum load load = *(const enum load *)load_pointer;
    struct work work = {0};
    if (load != LOAD_IDLE && !prepare(&work, load))
        return false;
    if (load == LOAD_BAD_ADDRESS && (!launch(&work, 1) || cuda.synchronise() == 0)) {
        dprintf(STDOUT_FILENO, "a store to address 0 did not fail\n");
        return false;
    }
    if (!work_once(&work, load))
        return false;
    dprintf(STDOUT_FILENO, LOAD_READY);
    do
        poll(NULL, 0, load == LOAD_BURSTS ? LOAD_BURST_PERIOD_MS - LOAD_BURST_MS : 0);
    while (work_once(&work, load));
    return false;
}
