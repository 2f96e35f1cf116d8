# The linters. Each C or C++ file leaves a stamp when it passes, so a second run checks only what has changed.
#
#   lint-c       gcc and clang with warnings as errors, and clang-tidy
#   lint-layers  scripts/check-layers: no two folders of the product include each other, and none is too large
#   lint-format  clang-format
#   lint-page    Prettier, ESLint and tsc on the page's sources; its rule is in page/build.mk
#   lint-shell   shellcheck
#   lint-python  flake8, and mypy --strict outside tests/
#
# clang-tidy's checks are in .clang-tidy. A folder whose programs misbehave on purpose turns off what they trip in a
# .clang-tidy of its own, with the reason. A file that needs flags to compile gets them below.

LINT_FOLDERS := $(wildcard .ci bench common examples format include packaging preload scripts symbolizer tests)
lint_find = $(sort $(shell find $(LINT_FOLDERS) -type f $(1)))
lint_scripts = $(shell for file in $(call lint_find,-perm -u+x); do \
	head -n 1 $$file | grep -qE '^.!.*$(1)' && echo $$file; done)

LINT_SOURCES := $(call lint_find,\( -name '*.c' -o -name '*.cpp' \))
LINT_HEADERS := $(call lint_find,\( -name '*.h' -o -name '*.hpp' \))
LINT_PYTHON = $(sort $(call lint_find,-name '*.py') $(call lint_scripts,python))
LINT_STAMPS := $(LINT_SOURCES:%=$(BUILD)/lint/%.passed)

# Programs that get profiled are built as a user's would be, without the project's stricter warnings.
$(BUILD)/lint/%.c.passed: LINT_FLAGS = -std=gnu11 $(PROGRAM_FLAGS)
$(BUILD)/lint/%.cpp.passed: LINT_FLAGS = -std=gnu++17 $(PROGRAM_FLAGS)
$(BUILD)/lint/common/%.c.passed: LINT_FLAGS = $(BASE_FLAGS) $(PRELOAD_FLAGS)
$(BUILD)/lint/preload/%.c.passed: LINT_FLAGS = $(BASE_FLAGS) $(PRELOAD_FLAGS)
$(BUILD)/lint/symbolizer/%.c.passed: LINT_FLAGS = $(READER_FLAGS)
$(BUILD)/lint/tests/unit/%.c.passed: LINT_FLAGS = $(READER_FLAGS)
$(READER_FUZZER:%=$(BUILD)/lint/%.passed): LINT_FLAGS = $(READER_FLAGS)
PROGRAM_FLAGS := -Wall -Wextra -Iinclude -Itests/cases/include -isystem /usr/share/duktape

# What a case's own build commands add.
$(BUILD)/lint/tests/cases/cxx_coroutines/%: PROGRAM_FLAGS += -std=c++20
$(BUILD)/lint/tests/cases/dlopen_reuse/%: PROGRAM_FLAGS += -DBIAS=2
$(BUILD)/lint/tests/cases/openmp/%: PROGRAM_FLAGS += -fopenmp
$(BUILD)/lint/tests/scenarios/programs/tasks.c.passed: PROGRAM_FLAGS += -fopenmp
$(BUILD)/lint/tests/scenarios/programs/ranks.c.passed: PROGRAM_FLAGS += \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))

.PHONY: lint lint-format lint-c lint-shell lint-python lint-layers format
lint: lint-layers lint-format lint-shell lint-python lint-c

lint-format: needs-lint
	@clang-format --dry-run --Werror $(LINT_SOURCES) $(LINT_HEADERS)

format: needs-lint
	@clang-format -i $(LINT_SOURCES) $(LINT_HEADERS)

lint-layers:
	$(PYTHON) scripts/check-layers common format include page preload symbolizer

lint-shell: needs-lint
	shellcheck $(call lint_scripts,sh$$)

lint-python: needs-lint
	$(PYTHON) -m flake8 $(LINT_PYTHON)
	$(PYTHON) -m mypy --strict --scripts-are-modules --cache-dir $(BUILD)/lint/mypy \
		$(filter-out tests/%,$(LINT_PYTHON))

lint-c: $(LINT_STAMPS)

$(LINT_STAMPS): $(BUILD)/lint/%.passed: % scripts/lint.mk .clang-tidy $(call lint_find,-name .clang-tidy) | needs-lint
	@mkdir -p $(@D)
	@gcc $(LINT_FLAGS) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $(@:.passed=.d) $<
	@clang $(LINT_FLAGS) -Werror -fsyntax-only $<
	@clang-tidy --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics
	@touch $@

-include $(LINT_STAMPS:.passed=.d)
