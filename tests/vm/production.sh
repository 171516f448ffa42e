#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Boots Debian 13 with systemd, and runs production_cases.sh in it. ONLY chooses among the cases.
set -euo pipefail

. tests/vm/build.inc
. tests/vm/boot.inc

rm -rf "$root/src/staged"
chroot "$root" make -s -C /src install DESTDIR=/src/staged

install /dev/stdin "$root/run-tests" <<END
#!/bin/bash
export $pace ONLY=${ONLY:+${ONLY@Q}}
cd /src && tests/run.sh tests/vm/production_cases.sh && echo 'All passed.'
sleep 1
END

# The guest is thrown away, and an orderly shutdown would wait for the NFS mount.
cat >"$root/etc/systemd/system/run-tests.service" <<END
[Unit]
Wants=dbus.service
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate

[Service]
Type=oneshot
ExecStart=/run-tests
StandardOutput=file:/dev/ttyS0
END

boot init=/usr/lib/systemd/systemd systemd.unit=run-tests.service systemd.hostname=n1 systemd.firstboot=off \
    systemd.show_status=no systemd.log_level=warning \
    systemd.mask={ldconfig,systemd-journal-catalog-update,modprobe@{efi_pstore,fuse,configfs,drm}}.service
