# A service with a good median and a bad p99. docs/walkthrough.md finds the cause, and mends it.
cmake_minimum_required(VERSION 3.21)
project(shop CXX)

find_package(Threads REQUIRED)
find_package(cygprof REQUIRED)

add_executable(shop catalog.cpp server.cpp main.cpp)
target_compile_features(shop PRIVATE cxx_std_17)
target_link_libraries(shop PRIVATE Threads::Threads)
cygprof_instrument(shop)
