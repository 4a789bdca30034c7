# Included by tests/Makefile.inc.

tests_unit_unit_SOURCES = tests/unit/main.c tests/unit/unit.h tests/unit/events.h \
	tests/unit/test_binlog.c tests/unit/test_checkpoint.c \
	tests/unit/test_config.c tests/unit/test_entry.c tests/unit/test_json_scan.c \
	tests/unit/test_link.c tests/unit/test_local.c tests/unit/test_policy.c \
	tests/unit/test_response_cache.c tests/unit/test_sketch.c tests/unit/test_values.c
tests_unit_unit_LDADD = tests/clock/libclock.a $(LDADD) $(CMOCKA_LIBS)

if HAVE_CMOCKA
check_PROGRAMS = tests/unit/unit
check-unit: tests/unit/unit
	tests/unit/unit
else
check-unit:
	@skipped='the unit tests, because cmocka is not installed'; $(skip)
endif
