cmake_minimum_required(VERSION 3.16)
project(thalweg_ros NONE)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)

ament_python_install_package(${PROJECT_NAME})

# One script under each name. It runs whichever python3 is first on PATH, so a venv works.
foreach(name camera water spill grid logger together)
  configure_file(scripts/node ${name} COPYONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION lib/${PROJECT_NAME})
endforeach()

get_filename_component(source ${CMAKE_CURRENT_SOURCE_DIR} REALPATH)
install(DIRECTORY ${source}/../../../launch ${source}/../../../config
  DESTINATION share/${PROJECT_NAME})

ament_package()
