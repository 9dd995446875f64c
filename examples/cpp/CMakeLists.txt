cmake_minimum_required(VERSION 3.25)
project(segment LANGUAGES CXX)

find_package(tomoseg REQUIRED)

add_executable(segment segment.cc)
target_link_libraries(segment PRIVATE tomoseg::client)
