mx_add_component(MxLstmToLinalg Activations.cpp LstmToLinalg.cpp Patterns.cpp
                 Step.cpp)
