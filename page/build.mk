# The page of `--format html`, which the reader embeds, and the linters of its sources. Only they need Node.js.

PAGE := $(BUILD)/page/page.html
PAGE_MODULES := page/node_modules/.package-lock.json
READER_FLAGS += -DCYGPROF_PAGE='"$(PAGE)"'

$(PAGE): page/assemble page/page.html $(wildcard page/main.js $(addprefix page/,base/* parts/* views/* style/*)) | needs-build
	@mkdir -p $(@D)
	page/assemble $(@D)

$(addsuffix /symbolizer/export/html.o,$(BUILD) $(BUILD)/sanitized $(BUILD)/fuzz): $(PAGE)

.PHONY: lint-page format-page
lint: lint-page
format: format-page

$(PAGE_MODULES): page/package-lock.json | needs-lint
	cd page && npm ci --ignore-scripts --no-audit --no-fund --loglevel error

lint-page: $(PAGE_MODULES)
	shellcheck page/assemble
	cd page && node_modules/.bin/prettier --check --log-level warn .
	cd page && node_modules/.bin/eslint --max-warnings 0
	cd page && node_modules/.bin/tsc

format-page: $(PAGE_MODULES)
	@cd page && node_modules/.bin/prettier --write --log-level warn .
