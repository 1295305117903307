// `cordon selftest` puts the same cases to Windows.
#include "selftest/access_cases.h"

#include <gtest/gtest.h>

#include "model/access_check.h"

namespace cordon::windows::model {
namespace {

TEST(Model, AnswersTheCasesThatSelftestPutsToWindows) {
  const Sid user(5, {21, 9, 9, 9, 1001});
  const std::vector<selftest::AccessCase> cases = selftest::access_cases(user);
  ASSERT_GE(cases.size(), 30U);
  for (const auto& [name, object, plan, wanted, granted] : cases) {
    Token token{{user, sids::everyone(), sids::authenticated_users()},
                {plan.deny_only.begin(), plan.deny_only.end()},
                {plan.restricting.begin(), plan.restricting.end()},
                plan.integrity.value_or(Sid())};
    for (const Sid& group : plan.deny_only) token.enabled.erase(group);
    EXPECT_EQ(is_granted(object, token, wanted), granted) << name;
  }
}

}  // namespace
}  // namespace cordon::windows::model
