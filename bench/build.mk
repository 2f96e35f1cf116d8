# `make bench BENCH="exact paths"` runs only those.
.PHONY: bench
bench: needs-bench all
	$(PYTHON) bench/run --build $(BUILD) $(BENCH)
