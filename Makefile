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
