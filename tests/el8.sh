#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Compiles and links every program with EL8's versions of GCC and glibc. It is not an install on EL,
# and runs no job. The compiler, glibc, jansson, libsmartcols, libelf and Slurm come from conda-forge,
# into EL8_PREFIX. That has no libiberty, so its header and static library are Debian's.
. tests/lib.sh

prefix=${EL8_PREFIX:-$BUILD/el8-tools} built=$BUILD/el8
programs=("$built"/sreceipt{,-mail,.so,-recorder,-query,-deliver,-fit})
compiler=$prefix/bin/x86_64-conda-linux-gnu-gcc
[[ $(uname -m) == x86_64 ]] || skip 'needs x86_64'
if [[ ! -e $prefix ]]; then
    command -v micromamba >/dev/null || skip 'needs micromamba'
    echo "Installing GCC 8, glibc 2.28 and the libraries from conda-forge in $prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge --override-channels \
        gcc_impl_linux-64=8 sysroot_linux-64=2.28 jansson util-linux elfutils slurm >/dev/null
fi

# Prints the versions of glibc that a file needs and that EL8 lacks.
too_new() {
    some readelf --version-info --wide "$1" | grep -oP 'Name: GLIBC_\K\S+' | sort -Vu |
        awk -F. '!($1 == 2 && $2 <= 28)' | one_line
}

test_every_program_compiles_and_links_without_a_warning() {
    expect_equal "$("$compiler" -dumpversion | cut -d. -f1)" 8 'the version of GCC'
    expect_contains "$("$compiler" -E -dM -include features.h - </dev/null)" '__GLIBC_MINOR__ 28'
    # Nothing else of Debian's may be in reach.
    mkdir -p "$built/debian"
    ln -sf /usr/include/libiberty "$(gcc -print-file-name=libiberty.a)" "$built/debian/"
    # GCC 8 takes a compound literal among designated initializers for a reason to want all the fields.
    env -u MAKEFLAGS make -s -j"$(nproc)" cli plugin BUILD="$built" CC="$compiler" SLURM_PREFIX="$prefix" \
        CFLAGS='-O1 -Werror -Wno-missing-field-initializers' \
        CPPFLAGS="-isystem $built/debian" LDFLAGS="-L$built/debian -L$prefix/lib -Wl,-rpath,$prefix/lib"
}

test_no_program_needs_a_newer_glibc() {
    local program
    for program in "${programs[@]}"; do
        expect_equal "$(too_new "$program")" '' "the versions that $program needs"
    done
    expect_match "$(too_new /bin/bash)" '2\.[3-9]'
}

# A shared object links even with symbols that nothing defines. Those of glibc have a version.
test_the_plugin_lacks_only_what_slurm_gives_it() {
    run nm -D --undefined-only "$built/sreceipt.so"
    expect_contains "$stdout" spank_get_item
    expect_equal "$(matching -vE ' w |@GLIBC_| (slurm|spank)_' <<<"$stdout")" '' 'undefined symbols'
}

run_tests
