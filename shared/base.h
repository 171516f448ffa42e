/* Constants and macros that every part uses. */
#ifndef SRECEIPT_BASE_H
#define SRECEIPT_BASE_H

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first_index) \
    __attribute__((format(printf, format_index, first_index)))

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define USEC_PER_SEC INT64_C(1000000)

#endif
