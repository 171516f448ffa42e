# SPDX-License-Identifier: GPL-2.0-or-later
# The checks. docs/testing.md says what each covers and needs.

export BUILD SLURM_PREFIX
JOBS := $(shell nproc)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SUBMAKE = $(MAKE) --no-print-directory -s -j$(JOBS)

UNITS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
HELPERS := $(addprefix $(BUILD)/tests/,workload reaper stuck_fs stand_in_nvml.so no_peak.so lose_root.so stopwatch.so metered make_store tick_cost)
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/*.c))
SOURCES := $(wildcard cli/*.[ch] cli/*/*.[ch] shared/*/*/*.[ch] plugin/*/*/*.[ch] tests/*/*.[ch] tests/*/*/*.[ch])
SCRIPTS := .ci/run packaging/sreceipt.bash $(wildcard packaging/*.sh tests/*.sh tests/*/*.sh tests/*/*.inc)
CLI_TESTS := $(wildcard tests/cli/*.sh)
SCENARIOS ?= $(basename $(notdir $(wildcard tests/scenarios/*.sh)))
SLOW ?= $(basename $(notdir $(wildcard tests/slow/*.sh)))
# Everything that a program has but its main, so that tests can call it.
INTERNALS := $(filter-out %/main.o,$(RECORDER_OBJECTS) $(call objects,plugin/user/deliver/*.c)) \
	$(BUILD)/obj/cli/select/dates.o

.PHONY: demo test test-sanitized test-units test-cli test-cluster test-slow test-launchers test-24.11 test-vm test-packages test-el8 \
	programs units test-production test-nvml test-gpu accuracy coverage soak storm bench replay score-logs test-science test-profile fuzz fuzzers linked lint

programs: cli plugin $(HELPERS)
units: $(UNITS) cli $(BUILD)/tests/make_store $(BUILD)/tests/fault_at.so $(BUILD)/tests/fault_sweep \
	$(BUILD)/tests/no_memory.so $(BUILD)/tests/stand_in_nvml.so $(BUILD)/tests/watch_reads.so

$(BUILD)/tests/test_%: $(BUILD)/obj/tests/unit/test_%.o $(UNIT_SUPPORT) $(INTERNALS) $(LIBRARY) \
		| $(BUILD)/sreceipt-deliver
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lcmocka -ljansson -lutil -ldl $(NAMING_LIBS) $(TEST_LDFLAGS)

# This one loads the built plugin, and gives it what slurmd would.
$(BUILD)/tests/test_hooks: TEST_LDFLAGS = -rdynamic
$(BUILD)/tests/test_hooks: | $(BUILD)/sreceipt.so $(BUILD)/sreceipt-recorder
$(BUILD)/tests/test_query: TEST_LDFLAGS = $(LIBRARY) $(SLURM_LDFLAGS) -lslurm
$(BUILD)/tests/test_query: $(filter-out %/main.o,$(call objects,plugin/root/query/*.c))
$(BUILD)/tests/test_outcome: TEST_LDFLAGS = $(LIBRARY)
$(BUILD)/tests/test_outcome: $(call objects,plugin/slurm/spank/script.c)
$(BUILD)/tests/test_now: TEST_LDFLAGS = $(LIBRARY)
$(BUILD)/tests/test_now: $(call objects,cli/view/last_minute.c cli/read/look_stay.c)
$(BUILD)/tests/test_suspects: TEST_LDFLAGS = $(LIBRARY)
$(BUILD)/tests/test_suspects: $(call objects,cli/report/suspects.c cli/report/bursts.c cli/report/placements.c \
	cli/env/parallel.c cli/env/message.c cli/env/terminal.c)

# It stands in for the kernel's clocks.
$(BUILD)/tests/test_sampling: $(call objects,tests/unit/test_sampling.c) $(UNIT_SUPPORT) \
		$(filter-out %/sample_clock.o,$(INTERNALS)) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lcmocka -ljansson -lutil -ldl

# It stands in for sbatch, and for the lookup of sbatch's symbols and of the plugin's folder.
$(BUILD)/tests/test_submit: $(call objects,tests/unit/test_submit.c plugin/slurm/submit/*.c plugin/user/fit/question.c) \
		$(UNIT_SUPPORT) $(INTERNALS) $(LIBRARY) | $(BUILD)/sreceipt-fit
	@mkdir -p $(@D)
	$(LINK) -Wl,--wrap=dlsym,--wrap=dladdr -o $@ $^ -lcmocka -ldl -lutil

$(BUILD)/tests/make_store: $(BUILD)/obj/tests/bench/make_store.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

$(BUILD)/tests/fault_sweep: $(BUILD)/obj/tests/cluster/fault_sweep.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

$(BUILD)/tests/metered: $(BUILD)/obj/tests/bench/metered.o $(INTERNALS) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -ldl

$(BUILD)/tests/tick_cost: $(call objects,tests/bench/tick_cost.c plugin/root/sources/sample_clock.c \
		plugin/root/sources/sysfile.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

$(BUILD)/tests/score_logs: $(BUILD)/obj/tests/logs/score.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

$(BUILD)/tests/slow_fs: $(BUILD)/obj/tests/cluster/slow_fs.o
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lfuse3

$(BUILD)/tests/%.so: $(BUILD)/obj/tests/cluster/%.o
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $^ -ldl

$(BUILD)/tests/%: $(BUILD)/obj/tests/cluster/%.o
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

demo:
	@tests/need.sh cluster demo
	@$(SUBMAKE) programs
	@tests/demo/run.sh

# Scenarios mostly wait for Slurm, so three scripts run at once, each with its own clusters.
test:
	@tests/need.sh cluster units replay
	@$(SUBMAKE) programs units
	@$(SUBMAKE) -j1 test-units test-cli
	@$(SUBMAKE) -j3 --keep-going --output-sync test-sanitized $(SCENARIOS:%=scenario-%)

test-sanitized:
	@$(MAKE) --no-print-directory -s BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' units
	@echo '== the units and the CLI again, under ASan and UBSan'
	@BUILD=$(BUILD)/sanitized tests/run.sh $(UNITS:$(BUILD)/%=$(BUILD)/sanitized/%) $(CLI_TESTS)

scenario-%:
	@tests/run.sh tests/scenarios/$*.sh

test-units: units
	@tests/run.sh $(UNITS)

test-cli: units
	@tests/run.sh $(CLI_TESTS)

test-cluster: programs
	@tests/run.sh $(SCENARIOS:%=tests/scenarios/%.sh)

# These need the cores to themselves. The other slow scripts mostly wait, and run two at once.
SLOW_ALONE := crowds slowness
slow-%:
	@tests/run.sh tests/slow/$*.sh

test-slow:
	@tests/need.sh cluster programs storm reports mail
	@tests/need.sh exim
	@$(SUBMAKE) programs $(BUILD)/tests/slow_fs
	@$(SUBMAKE) -j2 --keep-going --output-sync programs $(addprefix slow-,$(filter-out $(SLOW_ALONE),$(SLOW)))
	@$(SUBMAKE) -j1 --keep-going programs $(addprefix slow-,$(filter $(SLOW_ALONE),$(SLOW)))

# The jobs' users must be able to read this folder.
LAUNCHERS ?= /var/tmp/sreceipt-launchers/bin
test-launchers:
	@tests/need.sh cluster programs
	@test -d $(LAUNCHERS) || micromamba create -qy -p $(dir $(LAUNCHERS)) -c conda-forge --override-channels submitit dask-jobqueue apptainer
	@$(SUBMAKE) programs
	@LAUNCHERS=$(LAUNCHERS) tests/run.sh tests/launchers/run.sh

test-nvml: plugin $(addprefix $(BUILD)/tests/,check_gpu stand_in_cuda.so stand_in_nvml.so)
	@tests/run.sh tests/nvml/run.sh tests/gpu/stand_in.sh

# For a machine that has only a GPU's driver, a compiler and make.
GPU ?= 0
GPU_SECONDS ?= 12
XID ?= no
test-gpu:
	@$(SUBMAKE) $(BUILD)/tests/check_gpu
	@$(BUILD)/tests/check_gpu '$(GPU)' '$(GPU_SECONDS)' '$(XID)'

$(BUILD)/tests/check_gpu: $(call objects,$(addprefix tests/gpu/,check.c load.c smi.c) plugin/root/gpu/*.c \
		plugin/root/sources/sysfile.c plugin/root/sources/kernel_log.c plugin/root/measure/timeline_track.c shared/core/*/*.c)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -ldl

$(BUILD)/tests/stand_in_cuda.so: $(call objects,tests/gpu/stand_in_cuda.c)
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $^

test-24.11:
	@tests/need.sh vm
	@tests/vm/chroot.sh

test-vm:
	@tests/need.sh vm
	@tests/vm/run.sh

test-production:
	@tests/need.sh vm
	@tests/vm/production.sh

test-packages:
	@tests/need.sh cluster packages
	@$(SUBMAKE) programs
	@tests/run.sh tests/packages.sh

test-el8:
	@tests/need.sh cluster
	@tests/run.sh tests/el8.sh

accuracy:
	@tests/need.sh cluster accounting
	@$(SUBMAKE) programs
	@ACCOUNTING=yes tests/scenarios/accuracy.sh

COVERAGE := BUILD=$(BUILD)/coverage CFLAGS='-O0 --coverage'
coverage:
	@tests/need.sh cluster units
	@$(SUBMAKE) $(COVERAGE) $(BUILD)/coverage/obj/tests/coverage/exit.o
	@$(SUBMAKE) $(COVERAGE) LDFLAGS='$(BUILD)/coverage/obj/tests/coverage/exit.o -Wl,--wrap=_exit' plugin units
	@find $(BUILD)/coverage -name '*.gcda' -delete
	@$(SUBMAKE) $(COVERAGE) test-units >$(BUILD)/coverage/units.log || ! cat $(BUILD)/coverage/units.log
	@BUILD=$(BUILD)/coverage tests/coverage/report.sh

soak:
	@tests/need.sh cluster
	@$(SUBMAKE) programs
	@tests/soak.sh

storm:
	@tests/need.sh cluster storm
	@$(SUBMAKE) programs $(BUILD)/tests/slow_fs
	@tests/storm.sh

bench:
	@tests/need.sh cluster accounting bench storm
	@$(SUBMAKE) programs $(BUILD)/tests/slow_fs
	@tests/bench/run.sh

test-science:
	@tests/need.sh cluster science
	@$(SUBMAKE) programs
	@tests/run.sh tests/logs/science.sh

# A build that samples SPEEDUP times as often gets its 1,000 samples from jobs that much shorter.
SPEEDUP ?= 1
test-profile:
	@tests/need.sh cluster science profile
	@$(SUBMAKE) BUILD=$(BUILD)/profile-$(SPEEDUP) CPPFLAGS=-DSAMPLE_SPEEDUP=$(SPEEDUP) programs
	@BUILD=$(BUILD)/profile-$(SPEEDUP) SPEEDUP=$(SPEEDUP) tests/profile/run.sh

score-logs: $(BUILD)/tests/score_logs
	@test -n '$(LOGS)' || { echo 'Name a folder of labelled logs: make score-logs LOGS=DIR. See docs/diagnosis.md.'; false; }
	@$< '$(LOGS)'

replay:
	@test -n '$(TRACES)' || { echo 'Name a folder of job logs: make replay TRACES=DIR. See docs/advice.md.'; false; }
	@tests/need.sh replay
	@$(SUBMAKE) cli
	@tests/replay/replay.py $(BUILD)/sreceipt '$(TRACES)'/*.csv

$(BUILD)/libcli.a: $(call objects,cli/*/*.c)
	$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(INTERNALS) $(BUILD)/libcli.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ -lsmartcols -ljansson -ldl $(NAMING_LIBS)

fuzzers: $(FUZZERS)

fuzz:
	@tests/need.sh fuzz
	@$(SUBMAKE) cli $(BUILD)/tests/make_store
	@$(SUBMAKE) BUILD=$(BUILD)/fuzzing CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' fuzzers
	@tests/fuzz/run.sh $(FUZZERS:$(BUILD)/%=$(BUILD)/fuzzing/%)

linked: plugin
	@tests/linked.sh $(BUILD)

lint:
	@tests/need.sh cluster units storm lint
	@tests/layers.sh
	@tests/links.sh
	@! grep -L 'SPDX-License-Identifier: GPL-2.0-or-later' $(SOURCES) $(SCRIPTS) | sed 's/$$/ has no SPDX line/' | grep .
	@clang-format --dry-run -Werror $(SOURCES)
	@$(SUBMAKE) BUILD=$(BUILD)/strict CFLAGS='-O2 -g1 -Werror' programs units $(FUZZERS:$(BUILD)/fuzz/%=$(BUILD)/strict/obj/tests/fuzz/%.o)
	@tests/linked.sh $(BUILD)/strict
	@cppcheck -q -j$(JOBS) --error-exitcode=1 --enable=warning,style,performance,portability --std=c11 \
		--suppressions-list=.cppcheck --inline-suppr --library=posix,gnu '-DSPANK_PLUGIN(name,version)=' \
		$(filter -I% -D%,$(PROJECT_CPPFLAGS)) $(filter %.c,$(SOURCES))
	@echo $(filter %.c,$(SOURCES)) | tr ' ' '\n' | xargs -P$(JOBS) -I{} \
		clang-tidy --quiet {} -- $(PROJECT_CPPFLAGS) $$(printf ' -isystem %s' $$(mpicc.openmpi --showme:incdirs)) \
		-fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=40000
	@shellcheck -x $(SCRIPTS)
	@for page in docs/*.[18]; do ! groff -man -ww -z $$page 2>&1 | grep . || exit; done
	@echo 'The checks of layers, licence lines and links, clang-format, -Werror, cppcheck, clang-tidy, shellcheck and groff found nothing.'
