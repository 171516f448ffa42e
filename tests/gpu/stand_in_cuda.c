/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A test double for CUDA's driver. It does no work, but writes what each load would show to the
 * files of the stand-in for NVML, in the folder that STAND_IN names. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/gpu/cuda_api.h"
#include "tests/gpu/load.h"

#define CONTEXT_MIB 400
#define ILLEGAL_ADDRESS 700

#define AS_PROTOTYPE(member, symbol, ...) int symbol(__VA_ARGS__);
CUDA_CALLS(AS_PROTOTYPE)

static size_t allocated;
static int status;

static void put(const char *name, const char *line)
{
    char draft[4096], path[4096];
    snprintf(draft, sizeof draft, "%s/draft", getenv("STAND_IN"));
    snprintf(path, sizeof path, "%s/%s", getenv("STAND_IN"), name);
    FILE *file = fopen(draft, "we");
    if (!file || fputs(line, file) < 0 || fclose(file) != 0 || rename(draft, path) != 0)
        abort();
}

static void log_xid(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/dev/kmsg", getenv("STAND_IN"));
    FILE *file = fopen(path, "ae");
    if (!file || fputs("4,1,1,-;NVRM: Xid (PCI:0000:00:00): 31, Ch 8\n", file) < 0 || fclose(file))
        abort();
}

/* `activity` is the first four columns of that file. */
static int show(int busy, int watts, const char *activity)
{
    char line[64];
    snprintf(line, sizeof line, "0 %d %zu %d\n", busy, CONTEXT_MIB + allocated / MIB, watts);
    put("devices", line);
    snprintf(line, sizeof line, "%s 1 700\n", activity);
    put("activity", line);
    return 0;
}

int cuInit(unsigned flags)
{
    return flags || !text_is(getenv("CUDA_VISIBLE_DEVICES"), "GPU-0");
}

int cuDeviceGet(int *device, int index)
{
    *device = index;
    return 0;
}

int cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    *value = 132;
    return device || attribute != CUDA_MULTIPROCESSOR_COUNT;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = &allocated;
    return device;
}

int cuCtxSetCurrent(cuda_context context)
{
    return context ? show(0, 110, "0 0 0 0") : 1;
}

int cuModuleLoad(void **module, const char *path)
{
    *module = &allocated;
    return access(path, R_OK) != 0;
}

int cuModuleGetFunction(void **function, cuda_module module, const char *name)
{
    *function = (void *)name;
    return !module;
}

int cuMemAlloc_v2(cuda_address *address, size_t size)
{
    *address = GIB;
    allocated += size;
    return show(0, 110, "0 0 0 0");
}

int cuMemcpyDtoD_v2(cuda_address to, cuda_address from, size_t size)
{
    return from + size > GIB + allocated || to < GIB ? ILLEGAL_ADDRESS
                                                     : show(100, 350, "90 0 80 100");
}

int cuLaunchKernel(void *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                   cuda_stream stream, void **parameters, void **extra)
{
    if (blocks_y * blocks_z * threads_y * threads_z != 1 || !threads || shared_bytes || stream ||
        extra)
        return 1;
    if (!*(const cuda_address *)parameters[1]) {
        log_xid();
        status = ILLEGAL_ADDRESS;
        return 0;
    }
    if (*(const unsigned long long *)parameters[0] == LOAD_BURST_MS * 1000000ULL)
        return show(0, 120, "4 0 0 4");
    if (text_is(function, "tensor"))
        return show(100, 500, "99 60 0 100");
    return blocks == 1 ? show(100, 120, "1 0 0 100") : show(100, 450, "99 0 0 100");
}

int cuCtxSynchronize(void)
{
    poll(NULL, 0, 100);
    return status;
}
