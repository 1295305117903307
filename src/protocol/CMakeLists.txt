target_sources(cordon_core PRIVATE channel.cpp frame.cpp message.cpp)
cordon_optimise(message.cpp)
