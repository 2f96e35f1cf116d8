# What the exports need: code that protobuf-c generates, and other projects' readers.

PPROF := $(BUILD)/generated/pprof.pb-c
READER_FLAGS += -isystem $(BUILD)/generated

$(PPROF).c $(PPROF).h &: symbolizer/export/pprof.proto | needs-build
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF).o: $(PPROF).c
	$(CC) $(READER_FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(foreach kind,/ /sanitized/ /fuzz/,$(BUILD)$(kind)symbolizer/export/pprof.o) \
	$(BUILD)/lint/symbolizer/export/pprof.c.passed: $(PPROF).h

$(BUILD)/cygprof $(BUILD)/sanitized/cygprof-report $(BUILD)/sanitized/test-reader $(BUILD)/fuzz/reader: $(PPROF).o

# The slow tests open each export in its real reader.
.PHONY: needs-readers
needs-readers:
	@scripts/packages check readers

$(BUILD)/readers/trace_processor.wasm: scripts/readers
	scripts/readers $(@D)

test-slow: needs-readers $(BUILD)/readers/trace_processor.wasm

# With the page's linters. eslint sees no file outside its folder.
.PHONY: lint-readers
lint: lint-readers
lint-readers: page/node_modules/.package-lock.json
	cd page && node_modules/.bin/prettier --config package.json --check --log-level warn ../tests/scenarios/perfetto.js
	cd page && node_modules/.bin/eslint --max-warnings 0 --stdin <../tests/scenarios/perfetto.js
