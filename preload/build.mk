# The library runs inside any program at any moment, so it leaves vector and floating-point state alone,
# binds its few libc symbols at load (lazy binding needs kilobytes of stack), and has no stack protector
# or fortified calls (hooks can run before the loader has relocated it).
PRELOAD_FLAGS := -fPIC -fvisibility=hidden -ftls-model=initial-exec -mgeneral-regs-only -ffreestanding \
	-fno-stack-protector -U_FORTIFY_SOURCE -fcf-protection=return
PRELOAD_SOURCES := $(wildcard preload/*/*.c preload/*/*/*.c)
PRELOAD_OBJECTS := $(PRELOAD_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/preload/arch/x86_64.o $(BUILD)/preload/entry/x86_64.o \
	$(patsubst %.c,$(BUILD)/preload/%.o,$(wildcard common/*.c))

# The program calls this one with a double.
$(BUILD)/preload/features/counters/counters.o $(BUILD)/lint/preload/features/counters/counters.c.passed: \
	PRELOAD_FLAGS := $(filter-out -mgeneral-regs-only,$(PRELOAD_FLAGS))

# Intel's Skylake family cannot cache a jump that touches a 32-byte boundary, which costs the hooks 5%.
ALIGN_JUMPS := -mbranches-within-32B-boundaries
ALIGN_JUMPS_GCC := -Wa,$(ALIGN_JUMPS)
$(BUILD)/preload/entry/hooks.o: \
	PRELOAD_FLAGS += $(if $(findstring clang,$(shell $(CC) --version)),$(ALIGN_JUMPS),$(ALIGN_JUMPS_GCC))

# Only the demangler is taken from it, for CYGPROF_KEEP and CYGPROF_SKIP.
# It and the start files are plain C, but are not marked as fit for a shadow stack. Without the mark on the whole
# library, preloading it would turn that protection off.
PRELOAD_LIBS := -l:libiberty.a -Wl,-z,shstk,-T,preload/link/sections.ld -Wl,--version-script=preload/link/versions.map

all: $(BUILD)/libcygprof.so $(BUILD)/cygprof-hooks.o

$(BUILD)/cygprof-hooks.o: preload/link/object.S preload/link/hooks.s
	@mkdir -p $(@D)
	$(CC) -fcf-protection -c $< -o $@

$(BUILD)/libcygprof.so: $(PRELOAD_OBJECTS) preload/link/sections.ld preload/link/versions.map
	$(CC) -shared $(LDFLAGS) -Wl,-z,now,-z,nodelete,-z,defs,-soname,libcygprof.so,--exclude-libs,ALL \
		$(PRELOAD_OBJECTS) $(PRELOAD_LIBS) -o $@

$(BUILD)/preload/%.o: preload/%.c preload/build.mk
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(PRELOAD_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/preload/common/%.o: common/%.c preload/build.mk
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(PRELOAD_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/preload/%.o: preload/%.S preload/build.mk
	@mkdir -p $(@D)
	$(CC) -I. $(CPPFLAGS) -fcf-protection=return -MMD -MP -c $< -o $@

-include $(PRELOAD_OBJECTS:.o=.d)
