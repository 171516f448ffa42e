/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/slurm/submit/sibling.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

struct sibling_path sibling_path(const char *program)
{
    static const char in_this_file = 0;
    struct sibling_path path = {""};
    Dl_info self;
    const char *slash = dladdr(&in_this_file, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (slash)
        snprintf(path.text, sizeof path.text, "%.*s/%s", (int)(slash - self.dli_fname),
                 self.dli_fname, program);
    return path;
}
