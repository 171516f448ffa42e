# `make rpm` defines product_version, slurm_release, next_slurm_release and, for a Slurm under a
# site's own prefix, slurm_prefix. There are no scriptlets: nothing is restarted or switched on.

%global debug_package %{nil}
%global plugin_dir %{_libdir}/sreceipt
%global settings PREFIX=%{_prefix} PLUGINDIR=%{plugin_dir} %{?slurm_prefix:SLURM_PREFIX=%{slurm_prefix}}
%if %{defined slurm_prefix}
%global __requires_exclude ^libslurm
%global __brp_check_rpaths %{nil}
%endif

Name: sreceipt
Version: %{product_version}
Release: 1%{?dist}
Summary: Receipts for Slurm jobs: the command
License: GPL-2.0-or-later
Source0: sreceipt-%{version}.tar.gz
BuildRequires: gcc make jansson-devel libsmartcols-devel %{!?slurm_prefix:slurm-devel}

%description
Shows what a Slurm job asked for and used, why it ended, and what to ask for next time.

%package plugin
Release: 1.slurm%{slurm_release}%{?dist}
Summary: Receipts for Slurm jobs: the plugin, for Slurm %{slurm_release}
%if %{undefined slurm_prefix}
Requires: slurm >= %{slurm_release}
Conflicts: slurm >= %{next_slurm_release}
%endif

%description plugin
Writes a capture of every job, once it has a line in plugstack.conf. See sreceipt-plugin(8).

%prep
%setup -q

%build
make %{?_smp_mflags} cli plugin CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}" %{settings}

%install
make install-cli install-plugin DESTDIR=%{buildroot} %{settings}

%files
%license COPYING
%doc README.md docs/*.md
%{_bindir}/sreceipt
%{_mandir}/man1/sreceipt.1*
%{_datadir}/bash-completion/completions/sreceipt

%files plugin
%license COPYING
%{plugin_dir}
%{_datadir}/sreceipt
%{_mandir}/man8/sreceipt-plugin.8*
