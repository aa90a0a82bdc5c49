# Builds one folder of message definitions: cmake -DPACKAGE=vision_msgs, from a copy made by
# make_environment.py, which adds the package.xml that rosidl wants.
cmake_minimum_required(VERSION 3.20)
project(${PACKAGE})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
find_package(geometry_msgs REQUIRED)

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
