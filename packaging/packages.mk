# SPDX-License-Identifier: GPL-2.0-or-later
# The packages go to $(BUILD)/packages. Both targets take SLURM_PREFIX= and SIDE_BY_SIDE=yes.

.PHONY: deb rpm

SLURM_PLUGINDIR = $(if $(filter yes,$(SIDE_BY_SIDE)),$(PLUGINDIR))

deb:
	VERSION=$(VERSION) BUILD=$(abspath $(BUILD)) SLURM_PREFIX=$(SLURM_PREFIX) \
		SLURM_PLUGINDIR=$(SLURM_PLUGINDIR) MAKE=$(MAKE) packaging/deb.sh

RPM_TOP = $(abspath $(BUILD))/rpm
rpm:
	$(RM) -r $(RPM_TOP)
	mkdir -p $(RPM_TOP)/SOURCES $(BUILD)/packages
	tar -czf $(RPM_TOP)/SOURCES/sreceipt-$(VERSION).tar.gz --transform 's,^,sreceipt-$(VERSION)/,' \
		CHANGELOG.md COPYING Makefile README.md SECURITY.md cli docs packaging plugin shared
	env -u MAKEFLAGS -u BUILD rpmbuild -bb $(RPMFLAGS) $(if $(wildcard /etc/debian_version),--nodeps) \
		--define '_topdir $(RPM_TOP)' --define 'product_version $(VERSION)' \
		--define "slurm_release $$(packaging/slurm-release.sh $(SLURM_CFLAGS))" \
		--define "next_slurm_release $$(NEXT=1 packaging/slurm-release.sh $(SLURM_CFLAGS))" \
		$(if $(SLURM_PREFIX),--define 'slurm_prefix $(SLURM_PREFIX)') \
		$(if $(SLURM_PLUGINDIR),--define 'slurm_plugin_dir $(SLURM_PLUGINDIR)') packaging/sreceipt.spec
	cp $(RPM_TOP)/RPMS/*/*.rpm $(BUILD)/packages/
