mx_add_component(MxTensorToHost Bufferizer.cpp ControlFlow.cpp TensorOps.cpp
                 TensorToHost.cpp)
