/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/slurm/sluid.h"

#include <ctype.h>
#include <string.h>

#define DIGIT_BITS 5
#define COUNTER_BITS 10
#define TIME_BITS 42

static const char digits[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/* The alphabet leaves out the letters that look like 0 and 1, and takes them for those. */
static const char *find_digit(char typed)
{
    int digit = toupper((unsigned char)typed);
    if (digit == 'O')
        digit = '0';
    if (digit == 'I' || digit == 'L')
        digit = '1';
    return digit ? strchr(digits, digit) : NULL;
}

struct sluid sluid_of_number(uint64_t number)
{
    uint64_t milliseconds = number >> COUNTER_BITS & ((UINT64_C(1) << TIME_BITS) - 1);
    struct sluid sluid = {
        .text = "s", .number = number, .created_at = (int64_t)(milliseconds / 1000)};
    for (size_t i = SLUID_LENGTH - 1; i > 0; i--, number >>= DIGIT_BITS)
        sluid.text[i] = digits[number % (1 << DIGIT_BITS)];
    return sluid;
}

bool sluid_parse(struct sluid *sluid, const char *text)
{
    if (*text != 's' && *text != 'S')
        return false;
    uint64_t bits = 0;
    for (size_t i = 1; i < SLUID_LENGTH; i++) {
        const char *digit = find_digit(text[i]);
        if (!digit || bits >> (64 - DIGIT_BITS))
            return false;
        bits = bits << DIGIT_BITS | (uint64_t)(digit - digits);
    }
    *sluid = sluid_of_number(bits);
    return true;
}
