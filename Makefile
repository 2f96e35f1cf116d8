PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
VERSION := 0.1.0

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS)

.PHONY: all clean
all:

-include preload/build.mk
-include symbolizer/build.mk

clean:
	rm -rf $(BUILD)
