#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Checks that every relative link in the Markdown files leads to a file, and to a heading in it.
set -euo pipefail
cd "$(dirname "$0")/.."

prose() { sed '/^ *```/,/^ *```/d' "$1"; }
anchors() { prose "$1" | sed -En '/^#+ /{ s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p }'; }

status=0
for page in *.md docs/*.md; do
    while IFS='#' read -r path anchor; do
        target=$(dirname "$page")/${path:-${page##*/}}
        if [[ ! -e $target ]] || { [[ $anchor ]] && ! grep -qxF -e "$anchor" <(anchors "$target"); }; then
            echo "$page links to $path${anchor:+#$anchor}, which does not exist"
            status=1
        fi
    done < <(prose "$page" | grep -oP '\]\(\K[^):]+(?=\))')
done
exit $status
