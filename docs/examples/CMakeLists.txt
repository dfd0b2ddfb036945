# A project of its own, which finds an installed libtracedump.
cmake_minimum_required(VERSION 3.21)
project(tracedump_examples C)

find_package(tracedump REQUIRED)

add_executable(list_branches list_branches.c)
target_link_libraries(list_branches tracedump::tracedump)

add_executable(count_packets count_packets.c)
target_link_libraries(count_packets tracedump::static)
