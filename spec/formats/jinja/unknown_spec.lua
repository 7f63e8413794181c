local Run = require("vlroute.formats.jinja.run")
local helpers = require("vlroute.owners.dbt.macros.helpers")
local jinja = require("vlroute.formats.jinja")
local parse = require("vlroute.formats.jinja.parse")
local values = require("vlroute.formats.jinja.values")

local START = "{% macro add(to) %}{% do to.append(7) %}{% endmacro %}"
  .. "{% set a, l, n, d = 1, [1], namespace(v=1), {'k': [1]} %}{% set same, inner = l, d.k %}"

-- A capital letter stands for one of its own list.
local GRAMMAR = {
  V = {
    "0",
    "2",
    "a",
    "u",
    "n.v",
    "(l | length)",
    "(same | sum)",
    "(d.k | length)",
    "(V if V else V)",
    "(V or V)",
    "[V, V][0]",
  },
  S = {
    "{{ V }}",
    "{% set a = V %}",
    "{% set n.v = V %}",
    "{% do same.append(V) %}",
    "{% do inner.append(V) %}",
    "{% do V and l.append(V) %}",
    "{% do V and add(l) %}",
    "{% do d.update(k=[V]) %}",
    "{% if V %}S{% else %}S{% endif %}",
    "{% if u %}S{% endif %}",
    "{% for i in range(V % 3) %}SS{% endfor %}",
    "{% for i in [0, 1] %}S{% if V %}{% break %}{% endif %}S{% endfor %}",
    "{% for i in [0, 1] %}{% if V %}{% continue %}{% endif %}S{% else %}S{% endfor %}",
    "{% if V %}{{ return(V) }}{% endif %}",
    "{% set text %}S{% endset %}",
  },
}

local function expand(text, depth)
  return (
    text:gsub("%u", function(letter)
      local choices = GRAMMAR[letter]
      return expand(choices[math.random(depth > 2 and 7 or #choices)], depth + 1)
    end)
  )
end

local function result(statements, u, goes_on)
  local run = Run.new("t", statements)
  local function nothing() end
  run.watcher = goes_on and { skipped = nothing, called = nothing } or nil
  local found, fault = run:attempt(function()
    local text = run:capture(statements, jinja.scope({ u = u, ["return"] = helpers["return"] }))
    return run.jump and run.returned or not run.jump and text
  end)
  return not fault and found or nil
end

describe("Jinja with an unknown value", function()
  it("gives a result only if every value in its place gives the same", function()
    math.randomseed(15)
    local known = 0
    for round = 1, 600 do
      local source = START .. expand("SSS{{ return(V) }}", 0)
      local statements = parse(source, "t")
      local found = result(statements, values.unknown("u"), round % 2 == 0)
      for u = 0, found and 2 or -1 do
        assert.equal(result(statements, u), found, source)
      end
      known = known + (found and 1 or 0)
    end
    assert.is_true(known > 100 and known < 550)
  end)

  it("does not lose sight of a list whose method is kept in a variable", function()
    local source =
      "{% set l = [] %}{% set put = l.append %}{% if u %}{% do put(1) %}{% endif %}{{ return(l | length) }}"
    assert.is_nil(result(parse(source, "t"), values.unknown("u")))
  end)
end)
