AM_CPPFLAGS = -D_GNU_SOURCE -DSYSCONFDIR='"$(sysconfdir)"' -I$(srcdir)/src $(LIBRARY_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
LDADD = libshopcache.a $(CORE_LIBS) $(SUPPORT_LIBS) $(TLS_LIBS) -lm

bin_PROGRAMS = shopcache
shopcache_SOURCES = \
	src/cli/ask.c src/cli/ask.h src/cli/check.c src/cli/cli.h src/cli/cool.c src/cli/ids.c \
	src/cli/ids.h src/cli/init.c src/cli/main.c src/cli/migrate.c src/cli/purge.c \
	src/cli/serve.c src/cli/session.c src/cli/session.h src/cli/status.c src/cli/warm.c

ARFLAGS = cr
noinst_LIBRARIES = libshopcache.a
nodist_libshopcache_a_SOURCES = lua_scripts.c
libshopcache_a_SOURCES = \
	src/base/base.c src/base/base.h src/base/buf.c src/base/buf.h src/base/clock.c \
	src/base/clock.h src/base/counters.c src/base/counters.def src/base/counters.h \
	src/base/json.c src/base/json.h src/base/json_scan.c src/base/json_scan.h src/base/log.c \
	src/base/log.h src/base/span.c src/base/span.h \
	src/cache/agenda.c src/cache/agenda.h src/cache/audit.c src/cache/audit.h src/cache/cache.c \
	src/cache/cache.h src/cache/chores.c src/cache/chores.h src/cache/feed.c src/cache/feed.h \
	src/cache/health.c src/cache/health.h src/cache/hot.c src/cache/hot.h src/cache/inspect.c \
	src/cache/inspect.h src/cache/layout.c src/cache/layout.h src/cache/load.c src/cache/load.h \
	src/cache/loaders.c src/cache/loaders.h src/cache/misses.c src/cache/misses.h \
	src/cache/node.c src/cache/node.h src/cache/notices.c src/cache/notices.h src/cache/pins.c \
	src/cache/pins.h src/cache/policy.c src/cache/policy.h src/cache/query.c src/cache/query.h \
	src/cache/rebuild.c src/cache/rebuild.h src/cache/recovery.c src/cache/recovery.h \
	src/cache/revoke.c src/cache/revoke.h src/cache/stores.c src/cache/stores.h \
	src/cache/upkeep.c src/cache/upkeep.h src/cache/warm.c src/cache/warm.h src/cache/write.c \
	src/cache/write.h \
	src/config/config.c src/config/config.h src/config/idset.c src/config/idset.h \
	src/config/settings.c src/config/settings.h src/config/value.c src/config/value.h \
	src/db/changes.c src/db/changes.h src/db/db.c src/db/db.h src/db/modify.c src/db/modify.h \
	src/db/result.c src/db/result.h src/db/schema.c src/db/schema.h src/db/select.c \
	src/db/select.h \
	src/entity/body.c src/entity/body.h src/entity/column.c src/entity/column.h \
	src/entity/datetime.c src/entity/datetime.h src/entity/entity.c src/entity/entity.h \
	src/entity/entry.c src/entity/entry.h src/entity/row.c src/entity/row.h src/entity/table.c \
	src/entity/table.h \
	src/http/admin.c src/http/admin.h src/http/auth.c src/http/auth.h src/http/lists.c \
	src/http/lists.h src/http/metrics.c src/http/metrics.h src/http/monitor.c src/http/monitor.h \
	src/http/path.h src/http/reply.c src/http/reply.h src/http/request.h src/http/route.c \
	src/http/route.h src/http/rows.c src/http/rows.h src/http/search.c src/http/search.h \
	src/http/shops.c src/http/shops.h \
	src/local/local.c src/local/local.h src/local/sketch.c src/local/sketch.h \
	src/redis/keys.c src/redis/keys.h src/redis/link.c src/redis/link.h src/redis/redis.c \
	src/redis/redis.h src/redis/scripts.c src/redis/scripts.h src/redis/servers.c \
	src/redis/servers.h src/redis/tls.c src/redis/tls.h src/redis/topology.c \
	src/redis/topology.h \
	src/server/account.c src/server/account.h src/server/child.h src/server/children.c \
	src/server/children.h src/server/fastcgi.c src/server/fastcgi.h src/server/keeper.c \
	src/server/listener.c src/server/listener.h src/server/master.c src/server/master.h \
	src/server/notify.c src/server/notify.h src/server/signals.c src/server/signals.h \
	src/server/trial.c src/server/trial.h src/server/worker.c

lua_scripts = \
	src/redis/agenda.lua src/redis/cool.lua src/redis/demote.lua src/redis/promote.lua \
	src/redis/renew.lua src/redis/revoke.lua src/redis/store.lua src/redis/unlock.lua

lua_scripts.c: $(lua_scripts) scripts/embed-lua
	$(AM_V_GEN)(cd $(srcdir) && scripts/embed-lua $(lua_scripts)) >$@.new && mv $@.new $@

man_MANS = shopcache.8 shopcache.conf.5

shopcache.8: docs/commands.md scripts/manual-page
	$(AM_V_GEN)$(srcdir)/scripts/manual-page shopcache 8 'serve MySQL rows by id from Redis' \
		$(srcdir)/docs/commands.md >$@

shopcache.conf.5: docs/configuration.md scripts/manual-page
	$(AM_V_GEN)$(srcdir)/scripts/manual-page shopcache.conf 5 'the configuration of shopcache' \
		$(srcdir)/docs/configuration.md >$@

unitdir = $(prefix)/lib/systemd/system
confdir = $(sysconfdir)/shopcache
nginxdir = $(sysconfdir)/nginx/shopcache
with_paths = sed -e 's|[@]bindir@|$(bindir)|' -e 's|/usr/share/shopcache|$(pkgdatadir)|'

# keep SOURCE FOLDER installs a file that its owner may have edited, unless it is there.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(unitdir)' '$(DESTDIR)$(confdir)' '$(DESTDIR)$(nginxdir)'
	umask 022; $(with_paths) $(srcdir)/docs/shopcache.service.in >'$(DESTDIR)$(unitdir)/shopcache.service'
	umask 022; keep() { test -e "$$2/$${1##*/}" || $(with_paths) "$$1" >"$$2/$${1##*/}"; }; \
	keep $(srcdir)/docs/shopcache.conf '$(DESTDIR)$(confdir)' && \
	for file in $(srcdir)/nginx/*.conf; do keep "$$file" '$(DESTDIR)$(nginxdir)' || exit; done
	copy() { (cd "$$1" && find $$2 -type f) | while read -r file; do \
		$(MKDIR_P) "$$(dirname "$$3/$$file")" && $(INSTALL_DATA) "$$1/$$file" "$$3/$$file" || exit; done; }; \
	copy $(srcdir)/nginx pages '$(DESTDIR)$(pkgdatadir)' && \
	copy $(srcdir) sql '$(DESTDIR)$(pkgdatadir)' && \
	copy $(srcdir) 'README.md README.zh-CN.md docs' '$(DESTDIR)$(docdir)'

# A configuration file that has been edited stays.
uninstall-local:
	rm -rf '$(DESTDIR)$(pkgdatadir)' '$(DESTDIR)$(unitdir)/shopcache.service'
	cd '$(DESTDIR)$(docdir)' && rm -rf README.md README.zh-CN.md docs
	drop() { if $(with_paths) "$$1" | cmp -s - "$$2/$${1##*/}"; then rm "$$2/$${1##*/}"; fi; }; \
	drop $(srcdir)/docs/shopcache.conf '$(DESTDIR)$(confdir)'; \
	for file in $(srcdir)/nginx/*.conf; do drop "$$file" '$(DESTDIR)$(nginxdir)'; done

CLEANFILES = lua_scripts.c $(man_MANS)
EXTRA_DIST = $(lua_scripts) README.md README.zh-CN.md debian docs nginx scripts sql

include tests/Makefile.inc
