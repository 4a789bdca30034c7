# Included by the Makefile.am at the top.

libshopcache_a_SOURCES += \
	src/feed/binlog/binlog.c src/feed/binlog/bytes.h src/feed/binlog/cell.c \
	src/feed/binlog/cell.h src/feed/binlog/check.c src/feed/binlog/check.h \
	src/feed/binlog/decoder.c src/feed/binlog/decoder.h src/feed/binlog/effects.c \
	src/feed/binlog/effects.h src/feed/binlog/heads.c src/feed/binlog/heads.h \
	src/feed/binlog/journal.c src/feed/binlog/journal.h src/feed/binlog/lexer.c \
	src/feed/binlog/lexer.h src/feed/binlog/obstacle.c src/feed/binlog/obstacle.h \
	src/feed/binlog/place.h src/feed/binlog/rows.c src/feed/binlog/rows.h \
	src/feed/binlog/server.c src/feed/binlog/server.h src/feed/binlog/statement.c \
	src/feed/binlog/statement.h src/feed/binlog/stream.c src/feed/binlog/stream.h \
	src/feed/binlog/tail.c src/feed/binlog/tail.h src/feed/binlog/touch.c \
	src/feed/binlog/touch.h src/feed/binlog/unpack.c src/feed/binlog/unpack.h \
	src/feed/binlog/watchers.c src/feed/binlog/watchers.h src/feed/binlog/wire.c \
	src/feed/binlog/wire.h src/feed/binlog/xa.c src/feed/binlog/xa.h
