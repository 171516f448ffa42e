# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # from lib.sh
# A real mail server for a test cluster, after cluster_start: Debian's Exim, unpacked by need.sh.
# It listens on the loopback of the cluster's own network, which leads nowhere, and puts the mail for
# NAME@cluster.test in $dir/mail/box/NAME/new. $dir/bin/sendmail is Exim too, and hands over by SMTP.

EXIM=$BUILD/exim/usr/sbin/exim4

# exim_conf NAME takes the rest of the configuration on its input.
exim_conf() {
    install -d -o 17200 -g 17200 "$dir/mail/$1"
    install -m 644 /dev/stdin "$dir/mail/$1.conf" <<END
primary_hostname = ctl
qualify_domain = cluster.test
keep_environment =
tls_advertise_hosts =
spool_directory = $dir/mail/$1
log_file_path = $dir/mail/$1/%s.log
END
    cat >>"$dir/mail/$1.conf"
}

start_exim() {
    [[ -x $EXIM ]] || skip 'needs Exim: tests/need.sh mail; tests/need.sh exim'
    install -d -m 755 "$dir/mail"
    install -d -o 17200 -g 17200 "$dir/mail/box"
    install "$EXIM" "$dir/bin/exim"
    echo "Debian-exim:*:17200:17200::$dir/mail:/bin/false" >>"$dir/etc/passwd"
    echo 'Debian-exim:x:17200:' >>"$dir/etc/group"
    exim_conf server <<END
exim_path = $dir/bin/exim
local_interfaces = 127.0.0.1
deliver_drop_privilege = true
acl_smtp_rcpt = accept domains = cluster.test
acl_smtp_data = accept verify = header_syntax
begin routers
everyone:
  driver = accept
  local_parts = user1 : user2 : root : friend : thief
  transport = to_file
begin transports
to_file:
  driver = appendfile
  directory = $dir/mail/box/\$local_part_data
  maildir_format
  user = Debian-exim
END
    exim_conf client <<END
mua_wrapper = true
begin routers
server:
  driver = manualroute
  route_list = * 127.0.0.1
  self = send
  transport = by_smtp
begin transports
by_smtp:
  driver = smtp
END
    printf '#!/bin/sh\nexec %s -C %s "$@"\n' "$dir/bin/exim" "$dir/mail/client.conf" |
        install /dev/stdin "$dir/bin/sendmail"
    as root exim -C "$dir/mail/server.conf" -bd
    eventually 30 as root sh -c 'ss -Hltn "sport = :25" | grep -q 127.0.0.1'
}
