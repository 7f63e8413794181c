local Sandbox = require("spec.support.sandbox")
local tables = require("vlroute.base.tables")

describe("blueprints", function()
  local box = Sandbox.each()

  local function write(properties)
    return box:write({
      ["config.yaml"] = [[
gateways:
  one: {connection: {type: duckdb, database: one.duckdb}}
  two: {connection: {type: duckdb, database: two.duckdb}}
variables: {letters: [p, q], sets: [{v: r}, {v: s}]}]],
      ["models/m.sql"] = ("MODEL (%s); SELECT 1"):format(properties),
    })
  end

  for _, case in ipairs({
    { "blueprints ((v := a), (V := 'B'))", "one.s.a one.s.b" },
    { "blueprints (v := a)", "one.s.a" },
    { "blueprints @EACH(@letters, x -> (v := t_@x))", "one.s.t_p one.s.t_q" },
    { "blueprints @EACH(['a', 'b'], x -> (v := x))", "one.s.a one.s.b" },
    {
      "blueprints @EACH(@letters, x -> @EACH([1, 2], y -> (v := @{x}_@y)))",
      "one.s.p_1 one.s.p_2 one.s.q_1 one.s.q_2",
    },
    { "gateway @IF(@v = 'a', one, two), blueprints ((v := 'a'), (v := 'b'))", "one.s.a two.s.b" },
    { "enabled @IF(@v = 'a', FALSE, TRUE), blueprints ((v := 'a'), (v := 'b'))", "one.s.b" },
    { "blueprints (v := @IF(@gateway = 'one', a, b))", "one.s.a" },
    { "blueprints @sets", "one.s.r one.s.s" },
    { "gateway @g, blueprints ((v := a, g := one), (v := a, g := two))", "one.s.a two.s.a" },
    { "enabled @on, blueprints ((v := a, on := true), (v := b, on := false))", "one.s.a" },
  }) do
    it(case[1] .. " gives " .. case[2], function()
      local routes = Sandbox.routes(write("name s.@{v}, " .. case[1]):json("routes"))
      assert.equal(case[2], table.concat(tables.keys(routes), " "))
    end)
  end

  it("that a macro lists are an error, until a policy lists them", function()
    write("name s.@{v}, blueprints @tenants()"):fails("routes", "models/m.sql:1", "policies/blueprints.lua")
    box:write({ ["policies/blueprints.lua"] = "return { expand = function() return { { v = 'a' } } end }" })
    assert.same({ ["one.s.a"] = "one.s.a" }, Sandbox.routes(box:json("routes")))
  end)
end)
