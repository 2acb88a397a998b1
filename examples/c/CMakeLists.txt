# cmake -S examples/c -B out -DCMAKE_PREFIX_PATH=<mx> -DMODEL=$PWD/forecast.onnx
cmake_minimum_required(VERSION 3.20)
project(forecaster LANGUAGES C)

set(MODEL forecast.onnx CACHE FILEPATH "What examples/demo/model.py writes")

find_package(mx REQUIRED)
mx_add_model(forecast ${MODEL} FLAGS --state next_h=h --state next_c=c)

add_executable(forecaster main.c)
target_link_libraries(forecaster PRIVATE forecast)
