/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holds the declarations of `make test-gpu` against CUDA's own header. It passes if it compiles. */
#include <cuda.h>

#include "tests/gpu/cuda_api.h"

_Static_assert(CUDA_MULTIPROCESSOR_COUNT == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, "attribute");
_Static_assert(sizeof(CUresult) == sizeof(int), "result");

/* Each of these is a pointer. */
#define cuda_context CUcontext
#define cuda_module CUmodule
#define cuda_function CUfunction
#define cuda_stream CUstream
#define SAME_PROTOTYPE(member, symbol, ...) \
    _Static_assert(_Generic(&symbol, CUresult(*)(__VA_ARGS__) : 1, default : 0), #symbol);

CUDA_CALLS(SAME_PROTOTYPE)
