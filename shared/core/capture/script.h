/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a batch job's script and submission show. None of their text is kept. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_SCRIPT_H
#define SRECEIPT_SHARED_CORE_CAPTURE_SCRIPT_H

#include "shared/core/util/maybe.h"

/* Each is unknown unless it holds. */
struct script_facts {
#define SCRIPT_FACT(member, key, unit, largest) maybe_int member;
#include "shared/core/capture/script_facts.def"
#undef SCRIPT_FACT
};

#endif
