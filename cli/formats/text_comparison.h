/* Two runs side by side, for a terminal. */
#ifndef SRECEIPT_CLI_FORMATS_TEXT_COMPARISON_H
#define SRECEIPT_CLI_FORMATS_TEXT_COMPARISON_H

#include "cli/view/comparison.h"

void text_print_comparison(const struct comparison *comparison);

#endif
