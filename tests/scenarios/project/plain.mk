app: app.o libpart.so
	$(CXX) $(CFLAGS) app.o -L. -lpart '-Wl,-rpath,$$ORIGIN' -o $@

libpart.so: part.o
	$(CC) $(CFLAGS) -shared $^ -o $@

part.o: CPPFLAGS += -fPIC
CPPFLAGS += -MMD
CXXFLAGS = $(CFLAGS)
