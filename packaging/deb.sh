#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the two debs, for `make deb`. They have no maintainer scripts: nothing is restarted,
# switched on or removed but their own files.
set -euo pipefail
umask 022

work=$BUILD/deb
flags=() prefix=${SLURM_PREFIX:-}
[[ -z $prefix ]] || flags=(-isystem "$prefix/include")
release=$(packaging/slurm-release.sh "${flags[@]}")
next_release=$(NEXT=1 packaging/slurm-release.sh "${flags[@]}")
plugin=sreceipt-plugin plugin_dir=/usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)/sreceipt
# Packages that are to be installed side by side can share neither a name nor a file.
if [[ -n $SLURM_PLUGINDIR ]]; then
    plugin+=-slurm$release plugin_dir=$SLURM_PLUGINDIR
fi

# stage NAME TARGET
stage() {
    "$MAKE" -s "$2" BUILD="$work/build" PREFIX=/usr PLUGINDIR="$plugin_dir" DESTDIR="$work/$1" SLURM_PREFIX="$prefix"
    find "$work/$1" -path '*/share/man/*' -type f -exec gzip -9n {} +
    install -D -m 644 COPYING "$work/$1/usr/share/doc/$1/copyright"
}

# The packages of the libraries that these programs need.
libraries_of() {
    (cd "$work" && dpkg-shlibdeps -O "$@" 2>/dev/null) | sed 's/^shlibs:Depends=//'
}

# pack NAME VERSION DEPENDS SUMMARY [FIELD...]
pack() {
    find "$work/$1" -type f -perm -100 -exec strip --strip-unneeded {} +
    mkdir "$work/$1/DEBIAN"
    printf '%s\n' "Package: $1" "Version: $2" "Architecture: $(dpkg --print-architecture)" \
        "Maintainer: ${DEBFULLNAME:-The sreceipt developers}${DEBEMAIL:+ <$DEBEMAIL>}" 'Section: admin' \
        'Priority: optional' "Depends: $3" "${@:5}" "Description: $4" >"$work/$1/DEBIAN/control"
    dpkg-deb --root-owner-group --build "$work/$1" "$BUILD/packages"
}

rm -rf "$work"
mkdir -p "$work/debian" "$BUILD/packages"
echo 'Source: sreceipt' >"$work/debian/control"

stage sreceipt install-cli
install -m 644 README.md CHANGELOG.md SECURITY.md docs/*.md "$work/sreceipt/usr/share/doc/sreceipt/"
pack sreceipt "$VERSION" "$(libraries_of sreceipt/usr/bin/sreceipt{,-mail})" 'receipts for Slurm jobs: the command'

# A Slurm under its own prefix is no package, so only the version can say what the plugin is for.
if [[ -n $SLURM_PLUGINDIR ]]; then
    stage "$plugin" install-plugin-programs
else
    stage "$plugin" install-plugin
fi
programs=("$plugin$plugin_dir"/sreceipt{.so,-recorder,-deliver,-fit})
depends=$(libraries_of "${programs[@]}")
if [[ -z $prefix ]]; then
    depends+=", $(dpkg-query -S "$(realpath "$("${CC:-cc}" -print-file-name=libslurm.so)")" | cut -d: -f1)"
fi
breaks=()
for package in slurmd slurm-smd-slurmd; do
    [[ -n $prefix ]] || breaks+=("$package (<< $release~)" "$package (>= $next_release~)")
done
pack "$plugin" "$VERSION+slurm$release" "$depends" "receipts for Slurm jobs: the plugin, for Slurm $release" \
    'Recommends: sreceipt' ${breaks:+"Breaks: $(IFS=, && echo "${breaks[*]}")"}
