# docs/development.md describes the targets.
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
VERSION := 0.1.0
# The system's Python has the packaged pytest; another that comes first on PATH may not.
PYTHON ?= /usr/bin/python3
export PYTHON

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS)

.PHONY: all clean needs-build needs-test needs-lint needs-bench
.DELETE_ON_ERROR:
all: needs-build

# A missing package is named, with the command that installs it, before a compiler can trip over it.
needs-build needs-test needs-lint needs-bench: needs-%:
	@scripts/packages check $*

# `make test` installs its missing packages. That happens while this file is read, so that even under -j it happens
# once, and before the files below ask pkg-config or start a compiler. `make -n` installs nothing.
IS_DRY_RUN := $(findstring n,$(firstword -$(MAKEFLAGS)))
ifeq ($(filter test,$(MAKECMDGOALS))$(IS_DRY_RUN),test)
$(shell PYTHON='$(PYTHON)' CPPFLAGS='$(subst ','\'',$(CPPFLAGS))' scripts/packages install test >&2)
$(if $(filter 0,$(.SHELLSTATUS)),,$(error the tests need the packages named above))
endif

include preload/build.mk
include symbolizer/build.mk
include symbolizer/export/build.mk
include page/build.mk
include packaging/build.mk
include tests/build.mk
include bench/build.mk
include scripts/lint.mk

$(PRELOAD_OBJECTS): | needs-build

clean:
	rm -rf $(BUILD)
