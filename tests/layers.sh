#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Checks that the source depends one way. A folder may include from itself and from those before it
# in its part's order, cli/ and plugin/ also from shared/, and no modules include each other in a ring.
set -euo pipefail
cd "$(dirname "$0")/.."

order='shared/core/util shared/core/encoding shared/core/text shared/core/slurm shared/core/config shared/core/capture shared/core/store

    shared/user/encoding shared/user/text shared/user/naming shared/user/foreign shared/user/store shared/user/run shared/user/diagnose shared/user/advice
    shared/user/history shared/user/receipt

    plugin/common/compat plugin/common/protocol

    plugin/root/sources plugin/root/measure plugin/root/gpu plugin/root/job plugin/root/spool
    plugin/root/recorder plugin/root/query

    plugin/slurm/submit plugin/slurm/spank

    plugin/user/fit plugin/user/deliver

    cli/env cli/options cli/sacct cli/queue cli/read cli/maintenance cli/select cli/view cli/formats cli/report cli/mail cli/doctor cli/commands cli'

# Prints each file and a file of the project that it includes.
includes() { grep -ro '^#include "[^"]*' shared plugin cli | sed 's/:#include "/ /' | sort; }

check_folders() {
    includes | awk -v order="${order//$'\n'/ }" '
        function folder(path) { sub(/\/[^\/]*$/, "", path); return path }
        function part(path) { sub(/\/.*/, "", path); return path }
        function refuse(why) { print $1 " includes " $2 ", but " why; failed = 1 }
        BEGIN { for (i = split(order, folders); i > 0; i--) rank[folders[i]] = i }
        !(folder($1) in rank) { refuse(folder($1) " has no place in tests/layers.sh"); next }
        part($2) != part($1) && part($2) != "shared" { refuse(part($1) " may not use " part($2)); next }
        $1 ~ /^plugin\/(common|root|slurm)/ && $2 ~ /^[a-z]*\/user\// { refuse("it runs as root"); next }
        rank[folder($2)] > rank[folder($1)] { refuse(folder($2) " comes after " folder($1)) }
        END { exit failed }'
}

# A module is a header and the source file of the same name. tsort names the modules of a ring.
check_modules() { includes | sed -E 's/\.[ch]( |$)/\1/g' | tsort >/dev/null; }

# The tables of folders in docs/architecture.md promise this order.
check_guide() {
    # shellcheck disable=SC2016,SC2086 # the backquotes are Markdown's, and the order is several words
    diff <(printf '%s\n' $order | grep /) <(awk -F'`' '
        /^\| `[a-z\/]+\/` \| Holds/ { part = $2; next }
        /^\| `[a-z]+\/` / { print part substr($2, 1, length($2) - 1) }' docs/architecture.md) ||
        { echo 'docs/architecture.md does not list the folders in this order' && return 1; }
}

status=0
check_folders || status=1
check_modules || status=1
check_guide || status=1
exit $status
