local regex = require("vlroute.native.regex")

describe("a pattern", function()
  it("matches at the start, as Python's re.match does", function()
    assert.is_true(regex.matches_start("dev|test", "test_1"))
    assert.is_true(regex.matches_start("(?P<who>\\w+)$", "zoë"))
    assert.is_false(regex.matches_start("dev|test", "my_test"))
  end)

  it("gives a reason if it is malformed, or backtracks without end", function()
    assert.same({ nil, "missing closing parenthesis" }, { regex.matches_start("(", "") })
    assert.same({ nil, "match limit exceeded" }, { regex.matches_start("(a+)+$", ("a"):rep(60) .. "b") })
  end)
end)
