local dialects = require("vlroute.model.dialects")
local terms = require("vlroute.formats.terms")

describe("the values of a MODEL block", function()
  local duckdb = dialects.get("duckdb")

  it("lose their quotes if they are one token", function()
    for written, value in pairs({ word = "word", ["'it''s'"] = "it's", ['"A b"'] = "A b", ["a + b"] = "a + b" }) do
      assert.equal(value, terms.scalar(written, duckdb))
    end
  end)

  it("are lists in any brackets, split only at their own commas", function()
    for _, written in ipairs({ "(f(a, b), ',')", "[f(a, b), ',',]", "ARRAY[f(a, b), ',']" }) do
      assert.same({ "f(a, b)", "','" }, terms.list(written, duckdb))
    end
    assert.same({ "(a) + (b)" }, terms.list("(a) + (b)", duckdb))
  end)

  it("have entries with or without an equals sign", function()
    local entries = terms.entries("SEED (path = 'a.csv', amount DECIMAL(8, 2))", duckdb)
    assert.same({ "path", "'a.csv'" }, { entries[1].key.value, entries[1].value })
    assert.same({ "amount", "DECIMAL(8, 2)" }, { entries[2].key.value, entries[2].value })
  end)
end)
