# The library's unit tests, and the targets that run every kind of test.

PRELOAD_TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/preload/*.c))
PYTEST = CYGPROF_TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -n 2 tests/scenarios $(PYTEST_FLAGS)

include tests/scripted/build.mk

.PHONY: test test-preload test-scenarios test-slow test-programs

$(PRELOAD_TEST_OBJECTS): $(BUILD)/%.o: %.c | needs-test
	@mkdir -p $(@D)
	$(CC) $(READER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# The library as users get it, but with its assertions on. Tests that go through `cygprof run` use the plain one.
CHECKED_OBJECTS := $(PRELOAD_OBJECTS:$(BUILD)/%=$(BUILD)/checked/%)
.PHONY: checked-library
checked-library:
	@$(MAKE) -s BUILD=$(BUILD)/checked CPPFLAGS='-DCYGPROF_ASSERTIONS $(CPPFLAGS)' $(BUILD)/checked/libcygprof.so
	@ln -sf ../cygprof $(BUILD)/checked/cygprof

# Its objects make their own system calls, so there are no sanitizers here.
# The tests' own reads and writes go straight to libc: a timed one would move the clock that they compare with.
WAITING_OBJECT := $(BUILD)/checked/preload/entry/waiting.o
$(BUILD)/test-preload: $(PRELOAD_TEST_OBJECTS) checked-library
	objcopy --keep-global-symbol=waiting_for_futex $(WAITING_OBJECT) $@-waiting.o
	$(CC) $(LDFLAGS) -Wl,-z,now $(PRELOAD_TEST_OBJECTS) $(filter-out $(WAITING_OBJECT),$(CHECKED_OBJECTS)) \
		$@-waiting.o $(PRELOAD_LIBS) \
		$(shell pkg-config --libs check glib-2.0) -o $@

test-preload: $(BUILD)/test-preload
	$<

test-programs: needs-test all $(BUILD)/sanitized/cygprof-report $(SCRIPTED_LIBRARIES) checked-library

test-scenarios: test-programs
	$(PYTEST)

test-slow: test-programs
	$(PYTEST) -m slow

# One kind after another even under -j, so that their outputs do not mix.
test: test-programs $(BUILD)/sanitized/test-reader $(BUILD)/test-preload
	@$(MAKE) -j1 --no-print-directory test-preload test-reader test-scenarios

-include $(PRELOAD_TEST_OBJECTS:.o=.d)
