/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The calls of CUDA's driver that the loads make. All return 0 for success. */
#ifndef SRECEIPT_TESTS_GPU_CUDA_API_H
#define SRECEIPT_TESTS_GPU_CUDA_API_H

#include <stddef.h>

#define CUDA_MULTIPROCESSOR_COUNT 16

typedef unsigned long long cuda_address;
typedef void *cuda_context;
typedef void *cuda_module;
typedef void *cuda_function;
typedef void *cuda_stream;

/* CALL(our name, CUDA's name, parameters...) */
#define CUDA_CALLS(CALL)                                                                          \
    CALL(init, cuInit, unsigned)                                                                  \
    CALL(device, cuDeviceGet, int *, int)                                                         \
    CALL(attribute, cuDeviceGetAttribute, int *, unsigned, int)                                   \
    CALL(retain_context, cuDevicePrimaryCtxRetain, cuda_context *, int)                           \
    CALL(set_context, cuCtxSetCurrent, cuda_context)                                              \
    CALL(load_module, cuModuleLoad, cuda_module *, const char *)                                  \
    CALL(function, cuModuleGetFunction, cuda_function *, cuda_module, const char *)               \
    CALL(allocate, cuMemAlloc_v2, cuda_address *, size_t)                                         \
    CALL(copy, cuMemcpyDtoD_v2, cuda_address, cuda_address, size_t)                               \
    CALL(launch, cuLaunchKernel, cuda_function, unsigned, unsigned, unsigned, unsigned, unsigned, \
         unsigned, unsigned, cuda_stream, void **, void **)                                       \
    CALL(synchronise, cuCtxSynchronize, void)

#endif
