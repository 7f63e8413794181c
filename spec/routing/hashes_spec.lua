local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

describe("hashes", function()
  local box = Sandbox.each()

  local function hashes(name)
    local explanation = box:json("explain " .. (name or "s.m"))
    return { data = explanation.data_hash, metadata = explanation.metadata_hash, table = explanation.table.name }
  end

  it("have no trace of a route that is omitted", function()
    box:write(projects.single())
    local never = hashes()
    local routed = box:write(projects.single("pub")) and hashes()
    assert.equal(never.data, routed.data)
    assert.equal(never.table, routed.table)
    assert.not_equal(never.metadata, routed.metadata)
    box:write(projects.single()):write({
      ["vlroute.yaml"] = "gateways: {other: {connection: {type: duckdb}, virtual_layer_catalog: pub}}",
    })
    assert.same(never, hashes())
  end)

  it("stay the same from release to release", function()
    box:write(projects.single())
    assert.same({
      data = "40dd5ab0fa2381c9ac52ea5334cf23a8",
      metadata = "3b0b2a398fb38e196d55e69293aa23eb",
      table = "s__m__327425895628",
    }, hashes())
  end)

  it("ignore comments, white space and audits, but not strings", function()
    box:write(projects.single()):write({ ["models/m.sql"] = projects.model("s.m", "SELECT 'a b' AS v") })
    local before = hashes()
    box:edit("models/m.sql", "SELECT 'a b' AS v", "SELECT /* x */\n\t'a b' AS v; -- y\nAUDIT (name a); SELECT 2;")
    assert.same(before, hashes())
    box:edit("models/m.sql", "a b", "a  b")
    assert.not_equal(before.table, hashes().table)
  end)

  it("put an owner or a description in the metadata only", function()
    box:write(projects.single())
    local before = hashes()
    box:edit("models/m.sql", "kind FULL", "kind FULL, owner ann, description 'x'")
    assert.equal(before.data, hashes().data)
    assert.not_equal(before.metadata, hashes().metadata)
  end)

  it("follow a variable that the query uses, a seed's rows and what is upstream", function()
    box:write(projects.single(nil, "variables: {used: 1, unused: 1}")):write({
      ["models/m.sql"] = projects.model("s.m", "SELECT @used AS v FROM s.seed"),
      ["models/seed.sql"] = "MODEL (name s.seed, kind SEED (path '$root/seed.csv'));",
      ["seed.csv"] = "v\n1\n",
    })
    local first = hashes().data
    box:edit("config.yaml", "unused: 1", "unused: 2")
    assert.equal(first, hashes().data)
    box:edit("config.yaml", "{used: 1", "{used: 2")
    local second = hashes().data
    assert.not_equal(first, second)
    box:edit("seed.csv", "1", "2")
    assert.not_equal(second, hashes().data)
  end)
end)
