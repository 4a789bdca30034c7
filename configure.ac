AC_INIT([shopcache], [0.3.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

# The four libraries that the service stands on. pkg-config's mysqlclient is MariaDB's or MySQL's.
PKG_CHECK_MODULES([CORE], [fcgi hiredis >= 0.14 mysqlclient json-c >= 0.15])
PKG_CHECK_MODULES([SUPPORT], [libevent_core libxxhash libsodium liburiparser libzstd zlib libssl libcrypto])

# hiredis has had TLS since 1.0, in a library of its own that not every build has.
PKG_CHECK_MODULES([TLS], [hiredis_ssl libssl libcrypto], [AC_DEFINE([HAVE_REDIS_TLS])],
    [AC_MSG_NOTICE([Redis over TLS will be refused])])

# As system headers, so that our warnings do not apply to them.
LIBRARY_CFLAGS=`echo " $CORE_CFLAGS $SUPPORT_CFLAGS $TLS_CFLAGS" | sed 's/ -I/ -isystem /g'`
AC_SUBST([LIBRARY_CFLAGS])

AC_ARG_WITH([nginx-source], AS_HELP_STRING([--with-nginx-source=DIR],
    [also build nginx's module against this source @<:@Debian's nginx-dev, if it is installed@:>@]))
AS_CASE([$with_nginx_source], [no], [NGINX_SOURCE=], ['' | yes], [NGINX_SOURCE=/usr/share/nginx/src],
    [NGINX_SOURCE=$with_nginx_source])
AS_IF([test -n "$NGINX_SOURCE" && test -f "$NGINX_SOURCE/src/core/nginx.h"],
    [NGINX_SOURCE=`cd "$NGINX_SOURCE" && pwd`],
    [test -n "$with_nginx_source" && test -n "$NGINX_SOURCE"],
    [AC_MSG_ERROR([$NGINX_SOURCE does not hold nginx's source])],
    [NGINX_SOURCE=; AC_MSG_NOTICE([nginx's module will not be built])])
AC_SUBST([NGINX_SOURCE])
AM_CONDITIONAL([HAVE_NGINX_SOURCE], [test -n "$NGINX_SOURCE"])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_VAR([PYTHON], [the Python that has pytest, for make check and make bench])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
WARNINGS="-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
