local problems = require("vlroute.base.problems")

describe("problems.try", function()
  it("gives the result of what raises nothing", function()
    assert.same({ "AB" }, { problems.try(string.upper, "ab") })
  end)

  it("gives the first of a user's errors, and then all of them", function()
    local report = problems.report()
    report:add_all({ { message = "one" }, { message = "two" } })
    assert.same({ nil, report.errors[1], report.errors }, { problems.try(report.raise, report) })
  end)

  it("lets a fault in code go on, with its traceback", function()
    local ok, fault = pcall(problems.try, error, "a slip")
    assert.is_false(ok)
    assert.matches("a slip\nstack traceback:", fault)
  end)
end)
