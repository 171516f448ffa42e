# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # from lib.sh
# A store whose speed a test sets, after cluster_start. Its files are also in $dir/server.
#
#     mount_slow_store MODE, store_is MODE    the milliseconds that a call takes, "full" or "hung"

store_is() { echo "$1" >"$dir/mode.new" && mv "$dir/mode.new" "$dir/mode"; }

mount_slow_store() {
    [[ -w /dev/fuse ]] || skip 'needs /dev/fuse'
    cp "$BUILD/tests/slow_fs" "$dir/bin/"
    mv "$dir/store" "$dir/server"
    mkdir "$dir/store"
    store_is "$1"
    as root slow_fs "$dir/server" "$dir/store" "$dir/mode"
    defer rm "$dir/mode"
}
