# The scripted machine, and a build of the library that runs on it: the same sources, with their assertions on,
# and with shadow/preload/arch/x86_64_machine.h in place of theirs.
SCRIPTED := $(BUILD)/scripted
SCRIPTED_LIBRARIES := $(SCRIPTED)/libcygprof.so $(SCRIPTED)/libmachine.so
MACHINE_SOURCES := $(wildcard tests/scripted/*.c)
MACHINE_OBJECTS := $(MACHINE_SOURCES:%.c=$(BUILD)/%.o)

$(MACHINE_SOURCES:%=$(BUILD)/lint/%.passed): PROGRAM_FLAGS += $(BASE_FLAGS)

# Hooks call it, and they save no vector register.
$(MACHINE_OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -U_FORTIFY_SOURCE -fPIC -mgeneral-regs-only -MMD -MP -c $< -o $@

$(SCRIPTED)/libmachine.so: $(MACHINE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) -Wl,-z,now,-soname,libmachine.so $^ -o $@

# The library's own rules build it, so it has each file's flags. Linking needs the machine's two functions.
.PHONY: $(SCRIPTED)/libcygprof.so
$(SCRIPTED)/libcygprof.so: $(SCRIPTED)/libmachine.so
	@$(MAKE) -s BUILD=$(SCRIPTED) \
		CPPFLAGS='-iquote tests/scripted/shadow -DCYGPROF_ASSERTIONS $(CPPFLAGS)' \
		LDFLAGS='$(LDFLAGS) -Wl,--push-state,--no-as-needed,$<,--pop-state' $@

-include $(MACHINE_OBJECTS:.o=.d)
