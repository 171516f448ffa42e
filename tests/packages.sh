#!/bin/bash
# Builds the packages, installs the debs into a clean root and runs a job there, and inspects the
# RPMs.
. tests/lib.sh

release=$(packaging/slurm-release.sh)
MAKEFLAGS="-s -j$(nproc)"
export MAKEFLAGS

test_the_debs_install_into_a_clean_root_run_a_job_and_leave_its_capture() {
    ((EUID == 0)) || skip 'needs root, to build a root filesystem'
    local root=$scratch/root mirror
    make deb BUILD="$scratch"
    expect_equal "$(for deb in "$scratch"/packages/*.deb; do dpkg-deb --ctrl-tarfile "$deb" | tar -t; done | sort -u | xargs)" './ ./control'
    expect_contains "$(dpkg-deb -f "$scratch"/packages/sreceipt-plugin_*+slurm"$release"_*.deb Breaks)" "slurmd (<< $release~)"
    expect_lacks "$(dpkg-deb -f "$scratch"/packages/sreceipt_*.deb Depends)" slurm

    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $(codename)" | sed -n 1p)
    debootstrap --variant=minbase "$(codename)" "$root" ${mirror:+"$mirror"} >/dev/null
    cp /etc/hosts "$root/etc/"
    apt-config dump Acquire::http Acquire::https >"$root/etc/apt/apt.conf.d/host"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/fast"
    install /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
    mkdir -p "$root/src/build/tests"
    cp -r "$scratch/packages" tests "$root/src/"
    cp "$BUILD"/tests/{workload,reaper} "$root/src/build/tests/"
    DEBIAN_FRONTEND=noninteractive chroot "$root" sh -c 'apt-get update &&
        apt-get install -y --no-install-recommends slurmd slurmctld slurm-client iproute2 /src/packages/*.deb' >/dev/null

    install /dev/stdin "$root/src/run-a-job" <<'END'
#!/bin/bash
set -e
cd /src
ln -s /usr/bin/sreceipt /usr/lib/*/sreceipt/* build/
dir=$(mktemp -d /tmp/sreceipt.XXXXXX)
trap 'tests/cluster/cluster.sh stop "$dir"' EXIT
BUILD=build CGROUPS=no tests/cluster/cluster.sh start "$dir"
rm -r "$dir/plugin" "$dir/bin/sreceipt"
sed "s|store=.*|store=$dir/store spool=$dir/spool|" /usr/share/sreceipt/plugstack.conf >"$dir/etc/plugstack.conf"
tests/cluster/cluster.sh as "$dir" user1 sh -c 'sbatch -W --wrap "exit 3"; sleep 1; sreceipt 1; sreceipt doctor'
END
    run tests/vm/enter.sh "$root" /src/run-a-job
    expect_match "$stdout$stderr" 'Job 1 \(wrap\): FAILED.*exit code 3.*of CPU time.*No faults'
    chroot "$root" dpkg --purge sreceipt sreceipt-plugin >/dev/null
    expect_equal "$(find "$root"/{usr,etc} -name '*sreceipt*')" '' 'what is left of the packages'
    expect test -s "$root"/tmp/sreceipt.*/store/17001/v1/jobs/0/0/1.*.txt
}

codename() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

test_the_rpms_are_tied_to_their_slurm_and_run_no_scripts() {
    make rpm BUILD="$scratch" RPMFLAGS=--quiet
    local plugin=("$scratch"/packages/sreceipt-plugin-*.slurm"$release".*.rpm) cli=("$scratch"/packages/sreceipt-[0-9]*.rpm)
    expect_match "$(rpm -qpl "${plugin[@]}")" 'sreceipt-query.*sreceipt-recorder.*sreceipt.so.*sreceipt-plugin.8.*plugstack.conf'
    expect_contains "$(rpm -qp --requires "${plugin[@]}")" "slurm >= $release"
    expect_contains "$(rpm -qp --conflicts "${plugin[@]}")" 'slurm >= '
    expect_contains "$(rpm -qpl "${cli[@]}")" /usr/bin/sreceipt
    expect_lacks "$(rpm -qp --requires "${cli[@]}")" slurm
    expect_equal "$(rpm -qp --scripts "${plugin[@]}" "${cli[@]}")" ''
}

test_both_kinds_build_for_a_slurm_under_its_own_prefix() {
    local prefix=$scratch/opt
    mkdir -p "$prefix"/{include,lib}
    cp -r /usr/include/slurm "$prefix/include/"
    cp -P /usr/lib/*/libslurm.so* "$prefix/lib/"
    sed -Ei 's/(define SLURM_VERSION_NUMBER 0x..)../\109/' "$prefix/include/slurm/slurm_version.h"
    make deb rpm BUILD="$scratch" SLURM_PREFIX="$prefix" RPMFLAGS=--quiet
    expect_lacks "$(dpkg-deb -f "$scratch"/packages/sreceipt-plugin_*+slurm??.09_*.deb Depends Breaks)" slurm
    expect_lacks "$(rpm -qp --requires "$scratch"/packages/sreceipt-plugin-*.slurm??.09.*.rpm)" slurm
    expect_contains "$(ldd "$scratch"/deb/sreceipt-plugin/usr/lib/*/sreceipt/sreceipt-query)" "$prefix/lib/"
}

start_tests
