-- Loads the target that FUZZ_TARGET names. It may refuse an input as a user's error; any other error is a finding.
local problems = require("vlroute.base.problems")

package.path = "./?.lua;" .. package.path
package.loaded["spec.fuzz.exact"] = ...
local target = require("spec.fuzz.targets." .. assert(os.getenv("FUZZ_TARGET"), "set FUZZ_TARGET"))

return function(input)
  local ok, fault = xpcall(target, problems.trace, input)
  if not ok then
    assert(problems.is_failure(fault), fault)
    tostring(fault) -- it must be fit to print
  end
end
