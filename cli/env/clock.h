#ifndef SRECEIPT_CLI_ENV_CLOCK_H
#define SRECEIPT_CLI_ENV_CLOCK_H

#include <stdint.h>
#include <time.h>

/* For deadlines: it never steps. */
static inline int64_t monotonic_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#endif
