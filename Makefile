# make            the CLI, and the plugin where Slurm's headers are found
# make install    [PREFIX=/usr/local] [DESTDIR=] [PLUGINDIR=] [SLURM_PREFIX=]

VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
PLUGINDIR ?= $(PREFIX)/lib/slurm
CFLAGS ?= -O2 -g

PROJECT_CFLAGS = -std=c11 -D_GNU_SOURCE -DSRECEIPT_VERSION='"$(VERSION)"' -I. -fPIC -pthread \
	-ffunction-sections -fdata-sections -fstack-protector-strong \
	-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(SLURM_CFLAGS)
LINK = $(CC) $(CFLAGS) -pthread -Wl,--gc-sections,--as-needed,-z,relro $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
LIBRARY := $(BUILD)/libsreceipt.a

.PHONY: all cli plugin clean
all: cli plugin
cli: $(BUILD)/sreceipt
plugin: $(BUILD)/sreceipt.so $(BUILD)/sreceipt-recorder $(BUILD)/sreceipt-query

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIBRARY): $(call objects,shared/*.c)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/sreceipt: $(call objects,cli/*.c) $(LIBRARY)
	$(LINK) -o $@ $^ -lsmartcols -ljansson -lm

$(BUILD)/sreceipt.so: $(call objects,plugin/*.c plugin/common/*.c) $(LIBRARY) plugin/exports.map
	$(LINK) -shared -Wl,--version-script=plugin/exports.map -o $@ $(filter-out %.map,$^) -ldl

$(BUILD)/sreceipt-recorder: $(call objects,plugin/recorder/*.c plugin/measure/*.c plugin/gpu/*.c \
		plugin/common/*.c) $(LIBRARY)
	$(LINK) -o $@ $^ -ldl -lm

$(BUILD)/sreceipt-query: $(call objects,plugin/query/*.c) $(LIBRARY)
	$(LINK) -o $@ $^ $(SLURM_LDFLAGS) -lslurm

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lcmocka -lm

clean:
	$(RM) -r $(BUILD)

.SECONDARY:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
