lib_LTLIBRARIES = libpart.la
libpart_la_SOURCES = part.c
bin_PROGRAMS = app
app_SOURCES = app.cpp
app_LDADD = libpart.la
