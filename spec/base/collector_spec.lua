local Sandbox = require("spec.support.sandbox")

local SCRIPT = [[
local collector = require("vlroute.base.collector")
local most = 0
for _ = 1, 1000 do
  collector.postpone(1024)
  local _ = ("x"):rep(1000 << 10)
  most = math.max(most, collectgarbage("count"))
end
print(math.floor(most / 1024))
]]

describe("putting off the collector", function()
  local box = Sandbox.each()

  it("again and again does not let the heap grow without end", function()
    box:write({ ["again.lua"] = SCRIPT })
    assert.is_true(tonumber(box:ok("run again.lua").out) < 100)
  end)
end)
