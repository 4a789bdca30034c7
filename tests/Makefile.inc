# Included by the Makefile.am at the top.

EXTRA_DIST += tests/pytest.ini tests/system tests/bench
TEST_ENVIRONMENT = SHOPCACHE_BUILD='$(abs_builddir)' PYTHONDONTWRITEBYTECODE=1

tests_unit_unit_SOURCES = tests/unit/main.c tests/unit/unit.h tests/unit/test_config.c \
	tests/unit/test_entry.c tests/unit/test_json_scan.c tests/unit/test_local.c \
	tests/unit/test_policy.c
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

check-local: check-unit check-system

EXTRA_PROGRAMS = tests/bench/ceiling
CLEANFILES += $(EXTRA_PROGRAMS)

bench: shopcache tests/bench/ceiling
	$(TEST_ENVIRONMENT) PYTHONPATH=$(srcdir)/tests/system \
		$(PYTHON) $(srcdir)/tests/bench/bench.py $(BENCH_FLAGS)

.PHONY: bench check-system check-unit
