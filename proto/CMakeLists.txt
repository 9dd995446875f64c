find_package(Protobuf MODULE REQUIRED)
find_package(gRPC CONFIG REQUIRED)

# Generates the C++ of the given files, with the suffix .pb (messages) or .grpc.pb (services).
function(generate_from_proto output suffix)
  set(language --cpp_out)
  if(suffix STREQUAL ".grpc.pb")
    set(language --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> --grpc_out)
  endif()
  file(GLOB all_protos CONFIGURE_DEPENDS tomoseg/v1/*.proto)
  foreach(name IN LISTS ARGN)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/tomoseg/v1/${name}${suffix})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc ${language}=${CMAKE_CURRENT_BINARY_DIR} tomoseg/v1/${name}.proto
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      DEPENDS ${all_protos})
    list(APPEND sources ${stem}.cc)
  endforeach()
  set(${output} ${sources} PARENT_SCOPE)
endfunction()

# Apart, so that workers have the messages without loading gRPC.
generate_from_proto(messages .pb blobs job jobs pacs reading report spec)
tomoseg_library(messages SOURCES ${messages} PUBLIC protobuf::libprotobuf)
target_include_directories(tomoseg_messages SYSTEM
                           PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)

generate_from_proto(services .grpc.pb blobs jobs)
tomoseg_library(services SOURCES ${services} PUBLIC tomoseg_messages gRPC::grpc++)
