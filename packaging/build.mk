# The manual pages, the notices, the files of `cygprof cc`, and the targets that install: install, uninstall and deb.

MANUAL := cygprof.1 $(filter-out none,$(shell packaging/man/parts | cut -d ' ' -f 1))

.PHONY: install uninstall deb needs-deb lint-completion
all: $(MANUAL:%=$(BUILD)/man/%) $(BUILD)/NOTICES

$(BUILD)/man/%: $(BUILD)/cygprof $(wildcard docs/*.md packaging/man/*)
	@mkdir -p $(@D)
	packaging/man/page $< $* >$@

# The page's copy of the licences is HTML.
$(BUILD)/NOTICES: packaging/notices.txt $(PAGE)
	sed 's/&lt;/</g; s/&amp;/\&/g' $< $(dir $(PAGE))licences.txt >$@

# gcc is told to search this folder for its own programs too, so it holds nothing else.
CC_FOLDER := $(BUILD)/cygprof-cc
CC_FILES := $(addprefix $(CC_FOLDER)/,gcc.specs cygprof-hooks.s cygprof-dormant.s stubs.a wrapped.a empty.a)
all: $(CC_FILES)

$(CC_FOLDER)/gcc.specs: packaging/cc/gcc.specs
	install -D -m 644 $< $@

$(CC_FOLDER)/cygprof-%.s: preload/link/%.s
	install -D -m 644 $< $@

$(BUILD)/packaging/wrapped.o: packaging/cc/wrapped.S
	@mkdir -p $(@D)
	$(CC) -fcf-protection -c $< -o $@

$(BUILD)/packaging/empty_%.o: packaging/cc/empty.S
	@mkdir -p $(@D)
	$(CC) -fcf-protection -DNAME=__cyg_profile_func_$* -c $< -o $@

$(CC_FOLDER)/stubs.a: $(BUILD)/cygprof-hooks.o
$(CC_FOLDER)/empty.a: $(BUILD)/packaging/empty_enter.o $(BUILD)/packaging/empty_exit.o
# lld goes on importing a name that it has wrapped, unless something defines it.
$(CC_FOLDER)/wrapped.a: $(BUILD)/packaging/wrapped.o $(BUILD)/packaging/empty_exit.o
$(filter %.a,$(CC_FILES)):
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcsD $@ $^

ROOT := $(DESTDIR)$(PREFIX)
DOC := share/doc/cygprof
COMPLETIONS := share/bash-completion/completions
PC := lib/pkgconfig/cygprof.pc
CMAKE_FOLDER := lib/cmake/cygprof
CMAKE_VERSION_FILE := $(CMAKE_FOLDER)/cygprof-config-version.cmake

# Each is SOURCE:DESTINATION. Both install and uninstall go by these lists.
into = $(foreach file,$(2),$(file):$(1)/$(notdir $(file)))
INSTALLED_PROGRAMS := $(call into,bin,$(BUILD)/cygprof)
INSTALLED_LINKS := cygprof:bin/cygprof-report cygprof:$(COMPLETIONS)/cygprof-report
INSTALLED_DATA := $(call into,lib,$(BUILD)/libcygprof.so $(BUILD)/cygprof-hooks.o) \
	$(call into,lib/cygprof-cc,$(CC_FILES)) \
	$(call into,$(CMAKE_FOLDER),packaging/cmake/cygprof-config.cmake) \
	$(call into,include,$(wildcard include/*.h)) \
	packaging/completion.bash:$(COMPLETIONS)/cygprof \
	$(foreach page,$(MANUAL),$(call into,share/man/man$(subst .,,$(suffix $(page))),$(BUILD)/man/$(page))) \
	$(call into,$(DOC),README.md CHANGELOG.md LICENSE $(BUILD)/NOTICES) \
	$(call into,$(DOC)/docs,$(wildcard docs/*.md docs/*.png)) \
	$(call into,$(DOC)/examples,$(wildcard examples/*.c examples/*.cpp)) \
	$(call into,$(DOC)/examples/shop,$(wildcard examples/shop/CMakeLists.txt examples/shop/*.cpp examples/shop/*.h))

# Runs a command on each pair of a list, with $from and $to set.
for_pairs = for pair in $(1); do from=$${pair%:*} to="$(ROOT)/$${pair\#\#*:}"; $(2) || exit; done

install: all
	@$(call for_pairs,$(INSTALLED_PROGRAMS),install -D -m 755 "$$from" "$$to")
	@$(call for_pairs,$(INSTALLED_DATA),install -D -m 644 "$$from" "$$to")
	@$(call for_pairs,$(INSTALLED_LINKS),ln -sf "$$from" "$$to")
	@echo "prefix=$(PREFIX)" | sed 's/ /\\ /g' | cat - packaging/cygprof.pc.in | sed 's/@VERSION@/$(VERSION)/' | \
		install -D -m 644 /dev/stdin "$(ROOT)/$(PC)"
	@sed 's/@VERSION@/$(VERSION)/' packaging/cmake/cygprof-config-version.cmake.in | \
		install -m 644 /dev/stdin "$(ROOT)/$(CMAKE_VERSION_FILE)"
	$(if $(DESTDIR),,@scripts/register-library "$(PREFIX)/lib/libcygprof.so")

uninstall:
	@$(call for_pairs,$(INSTALLED_PROGRAMS) $(INSTALLED_DATA) $(INSTALLED_LINKS) :$(PC) :$(CMAKE_VERSION_FILE),rm -f "$$to")
	@for folder in "$(ROOT)/$(DOC)" "$(ROOT)/lib/cygprof-cc" "$(ROOT)/$(CMAKE_FOLDER)"; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done
	$(if $(DESTDIR),,@scripts/register-library "$(PREFIX)/lib/libcygprof.so")

needs-deb:
	@scripts/packages check deb

DEB_FOLDER := $(BUILD)

deb: needs-deb all
	rm -rf $(DEB_FOLDER)/deb
	$(MAKE) --no-print-directory --old-file=all install PREFIX=/usr DESTDIR=$(DEB_FOLDER)/deb/debian/cygprof
	packaging/debian/pack $(DEB_FOLDER)/deb $(VERSION) $(DEB_FOLDER)

lint-shell: lint-completion
lint-completion: needs-lint
	shellcheck packaging/completion.bash
