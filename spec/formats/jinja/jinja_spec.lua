local jinja = require("vlroute.formats.jinja")
local values = require("vlroute.formats.jinja.values")

local function render(source)
  return jinja.render(source, "t.yaml", { name = "North", list = { 3, 1, 2 }, map = { a = 1 } })
end

describe("Jinja", function()
  for _, case in ipairs(require("spec.formats.jinja.cases")) do
    it("renders " .. case[1], function()
      assert.equal(case[2], (render(case[1])))
    end)
  end

  it("tells which line each line came from", function()
    local text, lines = render("a\n{% for x in [1, 2] %}\nb\n{%- endfor %}\nc")
    assert.equal("a\n\nb\nb\nc", text)
    assert.same({ 1, 3, 3, 5 }, { lines[1], lines[3], lines[4], lines[5] })
  end)

  for source, message in pairs({
    ["\n{{ 1 + }}"] = "t.yaml:2: cannot read this Jinja",
    ["{% if a %}"] = "endif is missing",
    ["{# open"] = "never closed",
    ["\n\n{{ nothing.here }}"] = "t.yaml:3: cannot render this Jinja",
    ["{{ 1 / 0 }}"] = "/ cannot be used",
    ["{{ name | unheard_of }}"] = "no filter unheard_of",
    ["{% snapshot s %}{% endsnapshot %}"] = "does not render the tag snapshot",
    ["{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"] = "more than 100 deep",
    ["{% macro m(n) %}{{ n and m(n - 1) ~ m(n - 1) }}{% endmacro %}{{ m(60) | length }}"] = "more than 1000000 steps",
    ["{% macro m(a=m()) %}{% endmacro %}{{ m() }}"] = "100 deep",
    ["{{ 2 ** 40 * 2 ** 40 }}"] = "a number grows too large",
    ["{% set g = list | select %}{{ g | list }}{{ g | list }}"] = "gone over twice",
    [("{% if 1 %}"):rep(200)] = "nested more than",
    ["{% set s = 'x' %}" .. ("{% set s = s ~ s %}"):rep(30)] = "grows too long",
    ["{% set a = [1] %}" .. ("{% set a = [a, a] %}"):rep(60) .. "{{ a }}"] = "grows too large",
    ["{% set a = [] %}{% do a.append(a) %}{{ a == [a] }}"] = "a value grows too large",
  }) do
    it("says " .. message, function()
      local ok, failure = pcall(render, source)
      assert.is_false(ok)
      assert.matches(message, tostring(failure), 1, true)
    end)
  end

  it("keeps the type of a lone expression, as dbt's settings need", function()
    assert.equal(false, jinja.value("{{ 1 == 2 }}", {}))
    assert.equal("False!", jinja.value("{{ 1 == 2 }}!", {}))
    assert.equal(false, jinja.value("{{ 'False' | as_bool }}", {}))
    assert.equal(5432, jinja.value("{{ '5432' | as_number }}", {}))
    assert.equal(true, jinja.value("{{ 'True' | as_native }}", {}))
    assert.equal("1", jinja.value("{{ 1 | as_text }}", {}))
    assert.equal(true, jinja.value("{{ 'true' == 'true' | as_bool }}", {}))
    assert.equal(true, jinja.value("{% if 1 %}{{ 'True' | as_bool if 1 else 0 }}{% endif %}", {}))
    assert.same({ 1 }, jinja.value("{{ [1] | as_native }}", {}))
    local _, fault = values.attempt(jinja.value, "{{ 'maybe' | as_bool }}", {})
    assert.matches("neither true nor false", fault.template_fault)
  end)
end)
