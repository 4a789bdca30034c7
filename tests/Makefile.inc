# Included by the Makefile.am at the top.

EXTRA_DIST += tests/pytest.ini tests/system tests/bench tests/fuzz tests/install tests/model
# With the bytecode kept, each of pytest's processes does not compile every test again.
TEST_ENVIRONMENT = SHOPCACHE_BUILD='$(abs_builddir)' PYTHONDONTWRITEBYTECODE= \
	PYTHONPYCACHEPREFIX="$${PYTHONPYCACHEPREFIX:-$(abs_builddir)/tests/bytecode}"

# The clocks that tests can move. Linked first, this replaces libshopcache.a's clock.o.
movable_clock = src/base/clock.c tests/clock/offset.c tests/clock/offset.h
EXTRA_LIBRARIES = tests/clock/libclock.a
tests_clock_libclock_a_SOURCES = $(movable_clock)
tests_clock_libclock_a_CPPFLAGS = $(AM_CPPFLAGS) -DCLOCK_IS_MOVABLE

tests_clock_shopcache_SOURCES = $(shopcache_SOURCES)
tests_clock_shopcache_LDADD = tests/clock/libclock.a $(LDADD)
system_test_programs = tests/clock/shopcache tests/reader/reader

if HAVE_NGINX_SOURCE
system_test_programs += tests/clock/ngx_http_shopcache_module.so
endif

tests/clock/ngx_http_shopcache_module.so: ngx_http_shopcache_module.so $(movable_clock)
	$(AM_V_CCLD)$(MKDIR_P) tests/clock && $(CC) $(tests_clock_libclock_a_CPPFLAGS) -shared -fPIC -o $@ \
		$(srcdir)/src/base/clock.c $(srcdir)/tests/clock/offset.c nginx-module/objs/*_modules.o \
		$$(ls nginx-module/objs/addon/*/*.o | grep -v /clock.o) $(LDFLAGS) -lxxhash

# A test whose program is missing is skipped by name, except in CI.
skip = { echo "SKIPPED: $$skipped"; test -z "$$CI"; }

include tests/unit/Makefile.inc

PYTEST = $(TEST_ENVIRONMENT) $(PYTHON) -m pytest

# PYTEST_FLAGS='-k hot' chooses tests, and '-n 0' runs them one at a time. MARKS= adds the slow ones.
MARKS = not slow
check-system: all $(system_test_programs)
	@if $(PYTHON) -c 'import pytest, xdist, pymysql, redis, jsonschema'; then \
		$(PYTEST) -n auto -m '$(MARKS)' $(srcdir)/tests/system $(PYTEST_FLAGS); \
	else skipped='the system tests, because a Python module is missing'; $(skip); fi

# The long forms of tests that "make check" keeps short.
check-long: all $(system_test_programs)
	RELOADS=50 FEED_ROWS=100000 $(PYTEST) $(srcdir)/tests/system -k 'reloads_under_load or many_rows'

chaos: all $(system_test_programs)
	CHAOS_SECONDS=$${CHAOS_SECONDS:-1200} $(PYTEST) -s $(srcdir)/tests/system/test_chaos.py

soak: all $(system_test_programs)
	$(PYTEST) -s $(srcdir)/tests/system/soak.py $(PYTEST_FLAGS)

# It builds what has been committed, twice.
check-install:
	PYTHONPATH=$(abs_srcdir)/tests/system $(PYTEST) $(srcdir)/tests/install

# The model is searched again only when it has changed. 
model.report: tests/model/checkpoint.pml tests/model/protocol.pml tests/model/stamping.pml \
		tests/model/handover.pml tests/model/slots.pml tests/model/versions.pml \
		tests/model/bridge.pml tests/model/run
	$(srcdir)/tests/model/run >$@.new && mv $@.new $@

check-model:
	@if command -v spin >/dev/null; then $(MAKE) --silent model.report && cat model.report; \
	else skipped='the model, because spin is not installed'; $(skip); fi

check-local: check-unit check-system

# The quick tests run a second time with triggers, unless they are about one feed.
check-all: check-unit check-model
	$(MAKE) $(AM_MAKEFLAGS) check-system MARKS=
	SHOPCACHE_FEED=triggers $(MAKE) $(AM_MAKEFLAGS) check-system \
		MARKS='not (slow or triggers or binlog or each_feed)'

CLEANFILES += model.report model.report.new

tests_fuzz_binlog_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_fuzz_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_response_cache_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_sql_LDFLAGS = -fsanitize=fuzzer

# Needs CC=clang and -fsanitize=fuzzer-no-link in CFLAGS.
fuzz: fuzz-binlog fuzz-response-cache fuzz-sql fuzz-text
fuzz_options = -seed=1 -runs=1000000 -max_len=600 -verbosity=0 -print_final_stats=1 \
	-dict=$(srcdir)/tests/fuzz/words $(FUZZ_FLAGS)

fuzz-binlog: tests/fuzz/binlog
	tests/fuzz/binlog $(fuzz_options)

fuzz-response-cache: tests/fuzz/response_cache
	tests/fuzz/response_cache $(fuzz_options)

# Each token is looked up in long lists of words, so short inputs keep this one quick.
fuzz-sql: tests/fuzz/sql
	tests/fuzz/sql $(fuzz_options) -max_len=48 -dict=$(srcdir)/tests/fuzz/sql_words $(FUZZ_FLAGS)

fuzz-text: tests/fuzz/fuzz
	tests/fuzz/fuzz $(fuzz_options)

EXTRA_PROGRAMS = tests/bench/ceiling tests/fuzz/binlog tests/fuzz/fuzz tests/fuzz/response_cache \
	tests/fuzz/sql tests/clock/shopcache tests/reader/reader
CLEANFILES += $(EXTRA_PROGRAMS) $(EXTRA_LIBRARIES) tests/clock/ngx_http_shopcache_module.so

bench: all tests/bench/ceiling
	$(TEST_ENVIRONMENT) PYTHONPATH=$(srcdir)/tests/system \
		$(PYTHON) $(srcdir)/tests/bench/bench.py $(BENCH_FLAGS)

.PHONY: bench chaos check-all check-install check-long check-model check-system check-unit fuzz \
	fuzz-binlog fuzz-response-cache fuzz-sql fuzz-text soak
