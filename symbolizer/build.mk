# The command-line program, its build under the sanitizers, its unit tests and its fuzzer.

READER_PACKAGES := glib-2.0 json-c ncursesw libdw libelf libunwind-generic libprotobuf-c zlib
READER_FLAGS := $(BASE_FLAGS) -DCYGPROF_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(READER_PACKAGES) 2>/dev/null))
READER_LIBS := $(shell pkg-config --libs $(READER_PACKAGES) 2>/dev/null) -lZydis -liberty -lm
READER_SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
	-fno-omit-frame-pointer

READER_SOURCES := $(wildcard common/*.c symbolizer/*/*.c)
READER_CORE := $(filter-out symbolizer/cli/%,$(READER_SOURCES))
READER_TESTS := $(wildcard tests/unit/reader/*.c)
READER_EXERCISE := tests/fuzz/commands.c tests/fuzz/exercise.c tests/fuzz/merging.c
READER_FUZZER := tests/fuzz/reader.c $(READER_EXERCISE)

READER_OBJECTS := $(READER_SOURCES:%.c=$(BUILD)/%.o)
# The sanitizers replace malloc themselves.
READER_SANITIZED_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(filter-out %/out_of_memory.c,$(READER_SOURCES)))
READER_TEST_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(READER_CORE) $(READER_TESTS) $(READER_EXERCISE))
READER_FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/fuzz/%.o,$(READER_CORE) $(READER_FUZZER))

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60

.PHONY: test-reader fuzz
all: $(BUILD)/cygprof $(BUILD)/cygprof-report

$(READER_OBJECTS): $(BUILD)/%.o: %.c | needs-build
	@mkdir -p $(@D)
	$(CC) $(READER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/cygprof: $(READER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(READER_LIBS) -o $@

$(BUILD)/cygprof-report: $(BUILD)/cygprof
	ln -sf cygprof $@

$(sort $(READER_SANITIZED_OBJECTS) $(READER_TEST_OBJECTS)): $(BUILD)/sanitized/%.o: %.c | needs-test
	@mkdir -p $(@D)
	$(CC) $(READER_FLAGS) $(CPPFLAGS) $(CFLAGS) -O1 $(READER_SANITIZERS) -MMD -MP -c $< -o $@

$(BUILD)/sanitized/cygprof-report: $(READER_SANITIZED_OBJECTS)
	$(CC) $(READER_SANITIZERS) $(LDFLAGS) $^ $(READER_LIBS) -o $@

$(BUILD)/sanitized/test-reader: $(READER_TEST_OBJECTS)
	$(CC) $(READER_SANITIZERS) $(LDFLAGS) $^ $(READER_LIBS) $(shell pkg-config --libs check) -o $@

# GLib's own allocator would hide its containers from the sanitizers.
test-reader: $(BUILD)/sanitized/test-reader
	G_SLICE=always-malloc G_DEBUG=fatal-warnings $<

$(READER_FUZZ_OBJECTS): $(BUILD)/fuzz/%.o: %.c | needs-test
	@mkdir -p $(@D)
	$(FUZZ_CC) $(READER_FLAGS) -O1 -g $(READER_SANITIZERS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(BUILD)/fuzz/reader: $(READER_FUZZ_OBJECTS)
	$(FUZZ_CC) $(READER_SANITIZERS) -fsanitize=fuzzer $^ $(READER_LIBS) -o $@

fuzz: $(BUILD)/fuzz/reader $(BUILD)/libcygprof.so $(BUILD)/cygprof
	tests/fuzz/run $(BUILD) $(FUZZ_SECONDS)

-include $(patsubst %.o,%.d,$(READER_OBJECTS) $(READER_SANITIZED_OBJECTS) $(READER_TEST_OBJECTS) \
	$(READER_FUZZ_OBJECTS))
