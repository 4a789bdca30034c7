# Included by the Makefile.am at the top.

EXTRA_DIST += tests/pytest.ini tests/system tests/bench tests/fuzz tests/install tests/model
TEST_ENVIRONMENT = SHOPCACHE_BUILD='$(abs_builddir)' PYTHONDONTWRITEBYTECODE=1

tests_unit_unit_SOURCES = tests/unit/main.c tests/unit/unit.h tests/unit/test_config.c \
	tests/unit/test_entry.c tests/unit/test_json_scan.c tests/unit/test_local.c \
	tests/unit/test_policy.c tests/unit/test_sketch.c
tests_unit_unit_LDADD = $(LDADD) $(CMOCKA_LIBS)

# A test whose program is missing is skipped by name, except in CI.
skip = { echo "SKIPPED: $$skipped"; test -z "$$CI"; }

if HAVE_CMOCKA
check_PROGRAMS = tests/unit/unit
check-unit: tests/unit/unit
	tests/unit/unit
else
check-unit:
	@skipped='the unit tests, because cmocka is not installed'; $(skip)
endif

# PYTEST_FLAGS='-k hot' chooses tests.
check-system: shopcache
	@if $(PYTHON) -c 'import pytest, pymysql, redis'; then \
		$(TEST_ENVIRONMENT) $(PYTHON) -m pytest $(srcdir)/tests/system $(PYTEST_FLAGS); \
	else skipped='the system tests, because a Python module is missing'; $(skip); fi

# It builds what has been committed, twice.
check-install:
	$(TEST_ENVIRONMENT) PYTHONPATH=$(abs_srcdir)/tests/system $(PYTHON) -m pytest $(srcdir)/tests/install

check-model:
	@if command -v spin >/dev/null; then $(srcdir)/tests/model/run; \
	else skipped='the model, because spin is not installed'; $(skip); fi

check-local: check-unit check-model check-system

tests_fuzz_fuzz_LDFLAGS = -fsanitize=fuzzer

# Needs CC=clang and -fsanitize=fuzzer-no-link in CFLAGS.
fuzz: tests/fuzz/fuzz
	tests/fuzz/fuzz -seed=1 -runs=1000000 -max_len=600 -verbosity=0 -print_final_stats=1 \
		-dict=$(srcdir)/tests/fuzz/words $(FUZZ_FLAGS)

EXTRA_PROGRAMS = tests/bench/ceiling tests/fuzz/fuzz
CLEANFILES += $(EXTRA_PROGRAMS)

bench: shopcache tests/bench/ceiling
	$(TEST_ENVIRONMENT) PYTHONPATH=$(srcdir)/tests/system \
		$(PYTHON) $(srcdir)/tests/bench/bench.py $(BENCH_FLAGS)

.PHONY: bench check-install check-model check-system check-unit fuzz
