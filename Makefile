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

.PHONY: all install uninstall clean needs-build needs-test needs-lint needs-bench
.DELETE_ON_ERROR:
all: needs-build

# A missing package is named, with the command that installs it, before a compiler can trip over it.
needs-build needs-test needs-lint needs-bench: needs-%:
	@scripts/packages check $*

include preload/build.mk
include symbolizer/build.mk
include symbolizer/export/build.mk
include page/build.mk
include tests/build.mk
include bench/build.mk
include scripts/lint.mk

$(PRELOAD_OBJECTS): | needs-build

ROOT := $(DESTDIR)$(PREFIX)
HEADERS := $(wildcard include/*.h)

install: all
	install -D -m 755 $(BUILD)/cygprof "$(ROOT)/bin/cygprof"
	ln -sf cygprof "$(ROOT)/bin/cygprof-report"
	install -D -m 644 -t "$(ROOT)/lib" $(BUILD)/libcygprof.so $(BUILD)/cygprof-hooks.o
	$(if $(HEADERS),install -D -m 644 -t "$(ROOT)/include" $(HEADERS))
	install -D -m 644 -t "$(ROOT)/share/doc/cygprof/docs" docs/*.md
	$(if $(wildcard README.md),install -m 644 README.md "$(ROOT)/share/doc/cygprof")
	$(if $(DESTDIR),,@scripts/register-library "$(PREFIX)/lib/libcygprof.so")

uninstall:
	rm -f "$(ROOT)/bin/cygprof" "$(ROOT)/bin/cygprof-report" "$(ROOT)/lib/libcygprof.so" \
		"$(ROOT)/lib/cygprof-hooks.o" $(HEADERS:%="$(ROOT)/%")
	rm -rf "$(ROOT)/share/doc/cygprof"

clean:
	rm -rf $(BUILD)
