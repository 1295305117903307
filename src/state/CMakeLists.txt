target_sources(cordon_core PRIVATE gitlink_lists.cpp link_record.cpp log.cpp)
