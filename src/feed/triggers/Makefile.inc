# Included by the Makefile.am at the top.

libshopcache_a_SOURCES += \
	src/feed/triggers/alters.c src/feed/triggers/alters.h src/feed/triggers/census.c \
	src/feed/triggers/census.h src/feed/triggers/changes.c src/feed/triggers/changes.h \
	src/feed/triggers/check.c src/feed/triggers/check.h src/feed/triggers/handover.c \
	src/feed/triggers/handover.h src/feed/triggers/hazards.c src/feed/triggers/hazards.h \
	src/feed/triggers/inspection.c src/feed/triggers/inspection.h src/feed/triggers/lapses.c \
	src/feed/triggers/lapses.h src/feed/triggers/migration.c src/feed/triggers/migration.h \
	src/feed/triggers/notes.c src/feed/triggers/notes.h src/feed/triggers/probe.c \
	src/feed/triggers/probe.h src/feed/triggers/prune.c src/feed/triggers/prune.h \
	src/feed/triggers/record.c src/feed/triggers/record.h src/feed/triggers/schema.c \
	src/feed/triggers/schema.h src/feed/triggers/stamp.c src/feed/triggers/stamp.h \
	src/feed/triggers/trigger.c src/feed/triggers/trigger.h src/feed/triggers/triggers.c \
	src/feed/triggers/vigil.c src/feed/triggers/vigil.h \
	src/hmdp/feed/java_triggers.c src/hmdp/feed/java_triggers.h
