target_sources(cordon_core PRIVATE
  block_proof.cpp
  launch.cpp
  logon.cpp
  peer_check.cpp
  remote_process.cpp
  runner.cpp
  runner_list.cpp
  runner_session.cpp
  self_protection.cpp
  session_entries.cpp
)
target_link_libraries(cordon_core PUBLIC ws2_32)
