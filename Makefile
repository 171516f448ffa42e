# SPDX-License-Identifier: GPL-2.0-or-later
# make                  the CLI, and the plugin where Slurm's headers are found
# make install          [PREFIX=/usr/local] [DESTDIR=] [PLUGINDIR=] [SLURM_PREFIX=] [SIDE_BY_SIDE=yes]
# make uninstall        with the same variables; it leaves the store and the spool
# make demo, make test  see README.md; tests/tests.mk has these and the other checks
# make deb, make rpm    see docs/admin.md

VERSION := 0.3.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

# An install that names no Slurm is for the one that was last built for.
SLURM_SETTINGS := SLURM_PREFIX SLURM_LIBDIR SLURM_CFLAGS SLURM_LDFLAGS SLURM_SYSCONFDIR
NAMES_A_SLURM := $(strip $(foreach name,$(SLURM_SETTINGS),$($(name)) $(filter command,$(origin $(name)))))
ifeq ($(NAMES_A_SLURM),)
ifneq ($(filter install% uninstall%,$(MAKECMDGOALS)),)
-include $(wildcard $(BUILD)/slurm-*.mk)
endif
endif

SLURM_SYSCONFDIR ?= $(SLURM_PREFIX)/etc$(if $(SLURM_PREFIX),,/slurm)
ifneq ($(SLURM_PREFIX),)
SLURM_LIBDIR ?= $(dir $(firstword $(wildcard $(addsuffix /libslurm.so,$(SLURM_PREFIX)/lib64 \
	$(SLURM_PREFIX)/lib $(SLURM_PREFIX)/lib/*-linux-gnu)) $(SLURM_PREFIX)/lib/))
SLURM_CFLAGS ?= -isystem $(SLURM_PREFIX)/include
SLURM_LDFLAGS ?= -L$(SLURM_LIBDIR) -Wl,-rpath,$(SLURM_LIBDIR)
endif
HAVE_SLURM := $(shell $(CC) $(SLURM_CFLAGS) -E -include slurm/spank.h - </dev/null >/dev/null 2>&1 && echo yes)

# Slurm looks for a plugin that is named without a folder among its own. With a copy there for each
# Slurm, one line in plugstack.conf serves them all.
ifeq ($(SIDE_BY_SIDE),yes)
$(if $(SLURM_PREFIX),,$(error SIDE_BY_SIDE=yes needs SLURM_PREFIX=))
PLUGINDIR ?= $(abspath $(SLURM_LIBDIR)/slurm)
PLUGIN_IN_LINE = sreceipt.so
else
PLUGINDIR ?= $(PREFIX)/lib/slurm
PLUGIN_IN_LINE = $(PLUGINDIR)/sreceipt.so
endif

# glibc's checks need the optimiser, and hide faults from the sanitizers. A level that the caller
# has chosen stands.
IS_OPTIMISED = $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS))))
RULES_OUT_FORTIFY = $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS))$(findstring -fsanitize,$(CFLAGS))
FORTIFY = $(if $(RULES_OUT_FORTIFY),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
HARDENING = -fstack-protector-strong -fstack-clash-protection $(if $(IS_OPTIMISED),$(FORTIFY))

PROJECT_CPPFLAGS = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. $(SLURM_CFLAGS) \
	-DSRECEIPT_VERSION='"$(VERSION)"' -DSLURM_SYSCONFDIR='"$(SLURM_SYSCONFDIR)"'
PROJECT_CFLAGS = $(PROJECT_CPPFLAGS) -fPIC -fno-semantic-interposition -pthread \
	-ffunction-sections -fdata-sections $(HARDENING) \
	-Wall -Wextra -Wformat-security -Wshadow -Wstrict-prototypes -Wmissing-prototypes
PROJECT_LDFLAGS = -pthread -Wl,--gc-sections,--as-needed,-z,relro,-z,now,-z,noexecstack
LINK = $(CC) $(CFLAGS) -pie $(PROJECT_LDFLAGS) $(LDFLAGS)
LINK_LIBRARY = $(CC) $(CFLAGS) -shared $(PROJECT_LDFLAGS) $(LDFLAGS)
NAMING_LIBS := -lelf -liberty

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
LIBRARY := $(BUILD)/libsreceipt.a
RECORDER_OBJECTS := $(call objects,$(filter-out plugin/root/query/%,$(wildcard plugin/common/*/*.c plugin/root/*/*.c)))
# An archive, so that the .so takes only what it calls.
NODE_LIBRARY := $(BUILD)/libnode.a
# In the order of their installation: a recorder understands an older plugin, but not a newer one.
PLUGIN_FILES := $(addprefix $(BUILD)/sreceipt,-fit -deliver -query -recorder .so)

.PHONY: all cli plugin install install-cli install-plugin install-plugin-programs clean
.PHONY: uninstall uninstall-cli uninstall-plugin check-unused
all: cli $(if $(HAVE_SLURM)$(SLURM_PREFIX),plugin)
	@$(if $(filter plugin,$^),,echo "Slurm's headers were not found, so only the CLI was built.")
cli: $(BUILD)/sreceipt $(BUILD)/sreceipt-mail
plugin: $(PLUGIN_FILES)

# This file holds the choice of Slurm, and is named after it: another choice builds everything again.
SLURM_LINES := $(foreach name,$(SLURM_SETTINGS),'$(name) := $(strip $($(name)))')
SLURM_CHOICE := $(BUILD)/slurm-$(firstword $(shell echo $(SLURM_LINES) | cksum)).mk
$(SLURM_CHOICE):
	@mkdir -p $(@D) && $(RM) $(BUILD)/slurm-* && printf '%s\n' $(SLURM_LINES) >$@

$(BUILD)/obj/%.o: %.c $(SLURM_CHOICE)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(LIBRARY): $(call objects,shared/*/*/*.c)
$(NODE_LIBRARY): $(call objects,plugin/common/*/*.c)
$(LIBRARY) $(NODE_LIBRARY):
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/sreceipt: $(call objects,cli/main.c)
$(BUILD)/sreceipt-mail: $(call objects,cli/mail_main.c)
$(BUILD)/sreceipt $(BUILD)/sreceipt-mail: $(call objects,cli/*/*.c) $(LIBRARY)
	$(LINK) -o $@ $(filter %.o,$^) $(LIBRARY) -lsmartcols -ljansson $(NAMING_LIBS)

$(BUILD)/sreceipt.so: $(call objects,plugin/slurm/spank/*.c plugin/slurm/submit/*.c) $(NODE_LIBRARY) $(LIBRARY) \
		plugin/slurm/spank/exports.map
	$(LINK_LIBRARY) -Wl,--version-script=plugin/slurm/spank/exports.map -o $@ $(filter-out %.map,$^) -ldl

$(BUILD)/sreceipt-recorder: $(RECORDER_OBJECTS) $(LIBRARY)
	$(LINK) -o $@ $^ -ldl

$(BUILD)/sreceipt-query: $(call objects,plugin/root/query/*.c) $(LIBRARY)
	$(LINK) -o $@ $^ $(SLURM_LDFLAGS) -lslurm

$(BUILD)/sreceipt-fit: $(call objects,plugin/user/fit/*.c) $(LIBRARY)
	$(LINK) -o $@ $^

$(BUILD)/sreceipt-deliver: $(call objects,plugin/user/deliver/*.c) $(NODE_LIBRARY) $(LIBRARY)
	$(LINK) -o $@ $^ $(NAMING_LIBS)

install: install-cli $(if $(HAVE_SLURM)$(SLURM_PREFIX),install-plugin)

install-cli: cli
	install -D -m 755 $(BUILD)/sreceipt "$(DESTDIR)$(PREFIX)/bin/sreceipt"
	install -D -m 755 $(BUILD)/sreceipt-mail "$(DESTDIR)$(PREFIX)/bin/sreceipt-mail"
	install -D -m 644 docs/sreceipt-mail.8 "$(DESTDIR)$(PREFIX)/share/man/man8/sreceipt-mail.8"
	install -D -m 644 docs/sreceipt.1 "$(DESTDIR)$(PREFIX)/share/man/man1/sreceipt.1"
	install -D -m 644 packaging/sreceipt.bash \
		"$(DESTDIR)$(PREFIX)/share/bash-completion/completions/sreceipt"
	install -D -m 644 packaging/sreceipt.cron "$(DESTDIR)$(PREFIX)/share/sreceipt/sreceipt.cron"

# By rename, so that a job that starts meanwhile never finds half a file.
install-plugin-programs: plugin
	install -d "$(DESTDIR)$(PLUGINDIR)"
	set -e; for file in $(notdir $(PLUGIN_FILES)); do \
		install -m 755 $(BUILD)/$$file "$(DESTDIR)$(PLUGINDIR)/.$$file"; \
		mv -f "$(DESTDIR)$(PLUGINDIR)/.$$file" "$(DESTDIR)$(PLUGINDIR)/$$file"; done

install-plugin: install-plugin-programs
	install -D -m 644 packaging/plugstack.conf "$(DESTDIR)$(PREFIX)/share/sreceipt/plugstack.conf"
	sed -i 's|@PLUGIN@|$(PLUGIN_IN_LINE)|' "$(DESTDIR)$(PREFIX)/share/sreceipt/plugstack.conf"
	install -D -m 644 docs/sreceipt-plugin.8 "$(DESTDIR)$(PREFIX)/share/man/man8/sreceipt-plugin.8"

uninstall: uninstall-plugin uninstall-cli
	@! test -d "$(DESTDIR)$(PREFIX)/share/sreceipt" || \
		rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(PREFIX)/share/sreceipt"
	@echo "The store and the spool are left as they are."

SLURM_FOLDER = $(DESTDIR)$(if $(SLURM_CONF),$(dir $(SLURM_CONF)),$(SLURM_SYSCONFDIR))

# Slurm's mail would be lost, and each sbatch and srun would print errors or refuse the plugin's options.
check-unused:
	@! grep -RHnsiE --include='*.conf' '^[^#]*($(USED_FILE))' "$(SLURM_FOLDER)" | grep . || \
		{ echo "Slurm still uses sreceipt, so nothing was removed. Delete these lines, and restart its daemons."; false; }
USED_FILE = $(if $(filter uninstall-plugin,$(MAKECMDGOALS)),,$(PREFIX)/bin/sreceipt-mail|)$(PLUGINDIR)/sreceipt.so

# Slurm's configuration may be on another host, so the reminders do not depend on finding a line.
uninstall-cli: check-unused
	$(RM) $(foreach file,bin/sreceipt bin/sreceipt-mail share/man/man8/sreceipt-mail.8 share/man/man1/sreceipt.1 \
		share/bash-completion/completions/sreceipt share/sreceipt/sreceipt.cron,"$(DESTDIR)$(PREFIX)/$(file)")
	@echo "The command is gone. Delete /etc/cron.d/sreceipt and any MailProg that names sreceipt-mail."

uninstall-plugin: check-unused
	$(RM) "$(DESTDIR)$(PLUGINDIR)/sreceipt.so"
	$(RM) $(foreach file,$(notdir $(PLUGIN_FILES)),"$(DESTDIR)$(PLUGINDIR)/$(file)") \
		"$(DESTDIR)$(PREFIX)/share/sreceipt/plugstack.conf" "$(DESTDIR)$(PREFIX)/share/man/man8/sreceipt-plugin.8"
	@echo "The plugin is gone. If plugstack.conf still has its line, delete that and restart slurmd."

ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# An install in the same command has already seen the choice of Slurm, and would not write it again.
clean:
	$(RM) -r $(if $(filter install%,$(MAKECMDGOALS)),$(filter-out $(SLURM_CHOICE),$(wildcard $(BUILD)/*)),$(BUILD))

-include tests/tests.mk packaging/packages.mk

.PRECIOUS: $(BUILD)/obj/%.o
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
