#include "cli/doctor/patience.h"

#include <unistd.h>

#include "cli/env/site.h"

int delivery_seconds(void)
{
    return (int)(2 * site()->settings.deadline_s);
}

bool await_delivery(time_t made_at)
{
    int64_t left_s = min(made_at + delivery_seconds() - time(NULL), delivery_seconds());
    if (left_s > 0)
        sleep((unsigned)left_s);
    return left_s > 0;
}
