local clock = require("vlroute.base.clock")

describe("the clock", function()
  it("reads durations", function()
    for text, seconds in pairs({
      ["90s"] = 90,
      ["1.5 Hours"] = 5400,
      ["in 1 week"] = 7 * 86400,
      ["in a day"] = 86400,
      ["1 day, 2 hrs and 3m"] = 86400 + 7200 + 180,
    }) do
      assert.equal(seconds, clock.duration(text), text)
    end
    for _, text in ipairs({ "", "7", "soon", "1 week ago", "-1d", "5ms", "99999999 years", ("1"):rep(100000) }) do
      assert.is_nil(clock.duration(text), text)
    end
  end)

  it("reads times, in UTC unless they have an offset", function()
    assert.equal(0, clock.parse("1970-01-01"))
    assert.equal(86400 + 62, clock.parse("1970-01-02 00:01:02.999"))
    assert.equal(-5400, clock.parse("1970-01-01T00:00+01:30"))
    for _, text in ipairs({ "2030-02-29", "2100-02-29", "2030-13-01", "2030-01-00", "2030-01-01T24:00", "2030-01-01x" }) do
      assert.is_nil(clock.parse(text), text)
    end
  end)

  it("reads back any time that it writes", function()
    math.randomseed(1)
    for _ = 1, 2000 do
      local seconds = math.random(-2 ^ 32, 2 ^ 35)
      assert.equal(seconds, clock.parse(clock.format(seconds)))
    end
  end)

  it("is fixed by VLROUTE_NOW", function()
    assert.equal(60, clock.now({ VLROUTE_NOW = "1970-01-01T00:01:00Z" }))
    local before = os.time()
    assert.is_true(clock.now({ VLROUTE_NOW = "" }) >= before)
    assert.matches('VLROUTE_NOW: "noon" is not a time', tostring(select(2, pcall(clock.now, { VLROUTE_NOW = "noon" }))))
  end)
end)
