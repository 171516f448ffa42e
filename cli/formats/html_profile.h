/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the time went, on a page. */
#ifndef SRECEIPT_CLI_FORMATS_HTML_PROFILE_H
#define SRECEIPT_CLI_FORMATS_HTML_PROFILE_H

#include "cli/view/array.h"

/* One bar of all classes, and its legend, from their amounts in any unit. */
void html_print_class_bar(const double amounts[CLASS_COUNT]);
void html_print_class_legend(const double amounts[CLASS_COUNT]);

/* The classes, also over time, the hottest functions and the waits, as far as the run has them. */
void html_print_profile(const struct run *run);

/* The classes of an array's tasks together. */
void html_print_tasks_profile(const struct array *array);

#endif
