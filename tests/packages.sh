#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the packages, installs the debs into a clean root and runs a job there, and inspects the
# RPMs. Installs from a git URL, and runs a job with that too.
. tests/cluster/lib.sh
. tests/vm/root.inc

release=$(packaging/slurm-release.sh)
MAKEFLAGS="-s -j$(nproc)"
export MAKEFLAGS
# For the cases that only look at names and dependencies.
quickly=(CFLAGS=-O0 "RPMFLAGS=--quiet --define 'optflags -O0'")

test_the_debs_install_into_a_clean_root_run_a_job_and_leave_its_capture() {
    ((EUID == 0)) || skip 'needs root, to build a root filesystem'
    local root=$scratch/root
    make deb BUILD="$scratch"
    expect_equal "$(for deb in "$scratch"/packages/*.deb; do dpkg-deb --ctrl-tarfile "$deb" | tar -t; done | sort -u | xargs)" './ ./control'
    expect_contains "$(dpkg-deb -f "$scratch"/packages/sreceipt-plugin_*+slurm"$release"_*.deb Breaks)" "slurmd (<< $release~)"
    expect_lacks "$(dpkg-deb -f "$scratch"/packages/sreceipt_*.deb Depends)" slurm

    make_root "$root" "$(codename)" >/dev/null
    mkdir -p "$root/src/build/tests"
    cp -r "$scratch/packages" tests "$root/src/"
    cp "$BUILD"/tests/{workload,reaper} "$root/src/build/tests/"
    local debs=("$root"/src/packages/*.deb)
    install_in_root "$root" slurmd slurmctld slurm-client iproute2 "${debs[@]#"$root"}" >/dev/null

    install /dev/stdin "$root/src/run-a-job" <<'END'
#!/bin/bash
set -e
cd /src
ln -s /usr/bin/sreceipt /usr/bin/sreceipt-mail /usr/lib/*/sreceipt/* build/
dir=$(mktemp -d /tmp/sreceipt.XXXXXX)
trap 'tests/cluster/cluster.sh stop "$dir"' EXIT
BUILD=build CGROUPS=no tests/cluster/cluster.sh start "$dir"
rm -r "$dir/plugin" "$dir/bin/sreceipt"
sed "s|store=.*|store=$dir/store spool=$dir/spool|" /usr/share/sreceipt/plugstack.conf >"$dir/etc/plugstack.conf"
tests/cluster/cluster.sh as "$dir" user1 timeout 180 sh -c 'sbatch -W --wrap "exit 3"
    until SRECEIPT_FALLBACK=no sreceipt 1 2>&1 | grep -q FAILED; do sleep 0.2; done
    sreceipt 1; sreceipt doctor'
END
    run tests/vm/enter.sh "$root" /src/run-a-job
    expect_match "$stdout$stderr" 'Job 1 \(wrap\): FAILED.*exit code 3.*of CPU time.*No faults'
    chroot "$root" dpkg --purge sreceipt sreceipt-plugin >/dev/null
    expect_equal "$(find "$root"/{usr,etc} -name '*sreceipt*')" '' 'what is left of the packages'
    expect test -s "$root"/tmp/sreceipt.*/store/17001/v1/jobs/0/0/1.*.txt
}

test_an_install_from_a_git_url_runs_a_job_without_its_clone_and_uninstalls() {
    need_root
    git cat-file -e HEAD 2>/dev/null || skip "the project's history is absent"
    outlast_stalls
    PLUGIN=no cluster_start
    local prefix=$dir/local clone=$scratch/clone
    git clone -q --depth=1 "file://$PWD" "$clone"
    env -u BUILD -C "$clone" sh -c "make CFLAGS=-O0 && make install PREFIX=$prefix"
    rm -r "$clone" "$dir/plugin" "$dir"/bin/sreceipt{,-mail}
    sed "s|store=.*|store=$dir/store spool=$dir/spool deadline=$PLUGIN_DEADLINE_S|" "$prefix/share/sreceipt/plugstack.conf" |
        install -m 644 /dev/stdin "$dir/etc/plugstack.conf"
    cluster kill n1
    cluster boot n1

    submit -w n1 'exit 3'
    eventually 180 grep -q 'of CPU time' "$log"
    await_end
    expect_match "$(<"$log")" "Job $job \(wrap\): FAILED.*exit code 3"
    expect_match "$(user1 env SRECEIPT_FALLBACK=no "$prefix/bin/sreceipt" "$job")" 'FAILED.*exit code 3.*of CPU time'

    git clone -q --depth=1 "file://$PWD" "$clone"
    env -u BUILD make -C "$clone" uninstall PREFIX="$prefix"
    expect_equal "$(find "$prefix" ! -type d -o -name '*sreceipt*')" '' 'what is left of the install'
    expect test -s "$dir/store/17001/v1/jobs/0/0/$job".*.txt
    expect test -d "$dir/spool/n1"
}

codename() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

test_the_rpms_are_tied_to_their_slurm_and_run_no_scripts() {
    make rpm BUILD="$scratch" RPMFLAGS=--quiet
    local plugin=("$scratch"/packages/sreceipt-plugin-*.slurm"$release".*.rpm) cli=("$scratch"/packages/sreceipt-[0-9]*.rpm)
    expect_match "$(rpm -qpl "${plugin[@]}")" 'sreceipt-deliver.*sreceipt-fit.*sreceipt-query.*sreceipt-recorder.*sreceipt.so.*sreceipt-plugin.8.*plugstack.conf'
    expect_match "$(rpm -qp --requires "${plugin[@]}" | grep slurm)" '^libslurm\.so\.[0-9]+\(\)[^ ]*$'
    expect_match "$(rpm -qp --conflicts "${plugin[@]}")" "slurm < $release.*slurm >= .*slurm-ohpc < $release.*slurm-ohpc >= "
    expect_equal "$(rpmspec -q --buildrequires -D 'product_version 1' -D "slurm_release $release" \
        -D 'next_slurm_release 99' packaging/sreceipt.spec | grep slurm)" /usr/include/slurm/spank.h
    expect_match "$(rpm -qpl "${cli[@]}")" '/usr/bin/sreceipt\s/usr/bin/sreceipt-mail.*sreceipt-mail.8.*sreceipt.cron'
    expect_lacks "$(rpm -qp --requires "${cli[@]}")" slurm
    expect_equal "$(rpm -qp --scripts "${plugin[@]}" "${cli[@]}")" ''
}

# copy_slurm PREFIX MONTH makes the system's headers and library pass for another release's.
copy_slurm() {
    mkdir -p "$1"/{include,lib}
    cp -r /usr/include/slurm "$1/include/"
    cp -P /usr/lib/*/libslurm.so* "$1/lib/"
    sed -Ei "s/(define SLURM_VERSION_NUMBER 0x..)../\\1$2/" "$1/include/slurm/slurm_version.h"
}

test_both_kinds_build_for_a_slurm_under_its_own_prefix() {
    local prefix=$scratch/opt
    copy_slurm "$prefix" 09
    make deb rpm BUILD="$scratch" SLURM_PREFIX="$prefix" "${quickly[@]}"
    expect_lacks "$(dpkg-deb -f "$scratch"/packages/sreceipt-plugin_*+slurm??.09_*.deb Depends Breaks)" slurm
    expect_lacks "$(rpm -qp --requires "$scratch"/packages/sreceipt-plugin-*.slurm??.09.*.rpm)" slurm
    expect_contains "$(ldd "$scratch"/deb/sreceipt-plugin/usr/lib/*/sreceipt/sreceipt-query)" "$prefix/lib/"
}

test_packages_for_slurms_side_by_side_have_the_release_in_their_name_and_every_path() {
    local prefix=$scratch/opt name=sreceipt-plugin-slurm${release%.*}.09 programs
    copy_slurm "$prefix" 09
    make deb rpm BUILD="$scratch" SLURM_PREFIX="$prefix" SIDE_BY_SIDE=yes "${quickly[@]}"
    programs=$(echo "$prefix"/lib/slurm/sreceipt{-deliver,-fit,-query,-recorder,.so})
    expect_equal "$(dpkg-deb --fsys-tarfile "$scratch/packages/$name"_*.deb | tar -t | sed '/\/$/d; s/^.//' |
        grep -vF "$name" | xargs)" "$programs"
    expect_equal "$(rpm -qpl "$scratch/packages/$name"-*.rpm | grep -vF -e "$name" -e .build-id | xargs)" "$programs"
}

test_make_install_installs_what_was_built_for_another_slurm() {
    local prefix=$scratch/opt built
    copy_slurm "$prefix" 09
    make BUILD="$scratch/build" SLURM_PREFIX="$prefix" CFLAGS=-O0
    built=$(env -C "$scratch/build" cksum sreceipt{-query,.so})
    make install BUILD="$scratch/build" DESTDIR="$scratch"
    expect_equal "$(env -C "$scratch/usr/local/lib/slurm" cksum sreceipt{-query,.so})" "$built"
    expect_contains "$(ldd "$scratch/usr/local/lib/slurm/sreceipt-query")" "$prefix/lib/"
    make clean install-plugin BUILD="$scratch/build" DESTDIR="$scratch" CFLAGS=-O0
    make install-plugin BUILD="$scratch/build" DESTDIR="$scratch" CFLAGS=-O0
    expect_contains "$(ldd "$scratch/usr/local/lib/slurm/sreceipt-query")" "$prefix/lib/"
    make install-plugin BUILD="$scratch/build" DESTDIR="$scratch" SLURM_PREFIX= CFLAGS=-O0
    expect_lacks "$(ldd "$scratch/usr/local/lib/slurm/sreceipt-query")" "$prefix"
}

test_what_is_installed_is_hardened() {
    local file
    for file in "$BUILD"/sreceipt{,-mail,.so,-recorder,-query,-deliver,-fit}; do
        run readelf --wide --file-header --segments --dynamic --dyn-syms "$file"
        expect_match "$stdout" 'Type: +DYN.*GNU_STACK[ 0-9x]* RW .*GNU_RELRO.*BIND_NOW'
        expect_contains "$stdout" __stack_chk_fail
        expect_match "$stdout" 'printf_chk'
    done
}

start_tests
