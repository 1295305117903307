#include "windows/win32/liveness.h"

#include <windows.h>
// After windows.h, which it needs.
#include <psapi.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/win32/wide.h"
#include "windows/win32/security.h"

namespace cordon::windows {
namespace {

// Global, for a user who is signed in twice. A job needs no privilege for that.
std::wstring job_name(const Sid& launch) { return widen("Global\\cordon-" + launch.text()); }

bool runs_under(DWORD process_id, const Sid& launch) {
  const Handle process(::OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, process_id));
  if (!process) return false;
  const Result<Handle> token = open_token(process.get(), TOKEN_QUERY);
  if (!token || !::IsTokenRestricted(token->get())) return false;
  const auto restricting = restricting_sids(token->get());
  return !restricting || std::ranges::count(*restricting, launch) > 0;
}

Result<std::vector<DWORD>> process_ids() {
  for (std::vector<DWORD> ids(4096);; ids.resize(ids.size() * 4)) {
    DWORD used = 0;
    const auto room = static_cast<DWORD>(ids.size() * sizeof(DWORD));
    if (!::EnumProcesses(ids.data(), room, &used)) return last_error("list the processes");
    if (used < room) {
      ids.resize(used / sizeof(DWORD));
      return ids;
    }
  }
}

}  // namespace

Result<Handle> create_launch_job(const Sid& launch) {
  const std::wstring name = job_name(launch);
  ::SetLastError(ERROR_SUCCESS);  // A new job is not promised to reset it.
  Handle job(::CreateJobObjectW(nullptr, name.c_str()));
  if (!job || ::GetLastError() == ERROR_ALREADY_EXISTS) return last_error("create a job");
  return job;
}

bool is_launch_live(const Sid& launch) {
  const std::wstring name = job_name(launch);
  const Handle job(::OpenJobObjectW(JOB_OBJECT_QUERY, FALSE, name.c_str()));
  if (job || ::GetLastError() != ERROR_FILE_NOT_FOUND) return true;
  // A process may start another and end while we look, so look until no new one has come.
  std::set<DWORD> seen;
  for (int round = 0; round < 20; ++round) {
    const auto ids = process_ids();
    if (!ids) return true;
    const size_t before = seen.size();
    for (const DWORD id : *ids) {
      if (seen.insert(id).second && runs_under(id, launch)) return true;
    }
    if (seen.size() == before) return false;
  }
  return true;
}

bool is_job_empty(RawHandle job) {
  // The job's count of active processes holds an ended one for as long as anybody has it open.
  JOBOBJECT_BASIC_PROCESS_ID_LIST list{};
  return ::QueryInformationJobObject(job, JobObjectBasicProcessIdList, &list, sizeof list,
                                     nullptr) &&
         list.NumberOfProcessIdsInList == 0;
}

}  // namespace cordon::windows
