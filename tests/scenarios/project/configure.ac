AC_INIT([app], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_CXX
LT_INIT([disable-static])
AC_CHECK_FUNC([printf], [], [AC_MSG_ERROR([a link test fails])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
