/* How a receipt is to look. */
#ifndef SRECEIPT_SHARED_RECEIPT_STYLE_H
#define SRECEIPT_SHARED_RECEIPT_STYLE_H

#include "shared/config/policy.h"
#include "shared/text/human.h"

struct receipt_style {
    const struct policy *policy;
    enum charset charset; /* of users' text */
    bool blocks;          /* bars of UTF-8 blocks */
    bool colour;
    time_t now;
};

#endif
