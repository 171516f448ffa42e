/* The table of formats. */
#ifndef SRECEIPT_CLI_FORMATS_FORMATS_H
#define SRECEIPT_CLI_FORMATS_FORMATS_H

#include "cli/formats/format.h"

extern const struct format text_format;
extern const struct format json_format;
extern const struct format csv_format;
extern const struct format html_format;

/* NULL ends the table. */
extern const struct format *const formats[];

/* NULL if there is none, as for NULL. */
const struct format *format_named(const char *name);

/* For a command's `takes_format`. */
bool format_prints_tables(const struct format *format);
bool format_prints_runs(const struct format *format);

#endif
