-- Real SQLMesh publishes, and real dbt reads. It runs where both are on the PATH, with DuckDB.
local Sandbox = require("spec.support.sandbox")

local FILES = {
  ["a/config.yaml"] = [[
project: sales
gateways: {sales: {connection: {type: duckdb, database: ../sales.duckdb}}}
model_defaults: {dialect: duckdb}
]],
  ["a/vlroute.yaml"] = "gateways: {sales: {virtual_layer_catalog: pub}}\ntables: {owner: sqlmesh}\nstate: {folder: ../state}\n",
  ["a/models/orders.sql"] = "MODEL (name s.orders, kind FULL); SELECT 1 AS id, 10 AS amount, 'x' AS email",
  ["a/models/other.sql"] = "MODEL (name s.other, kind FULL); SELECT 2 AS id",
  ["b/dbt_project.yml"] = "name: finance\nprofile: finance\nmodels: {+materialized: table}\n",
  ["b/profiles.yml"] = [[
finance:
  target: prod
  outputs:
    prod: {type: duckdb, path: ../fin.duckdb, attach: [{path: ../pub.duckdb}, {path: ../new.duckdb}, {path: ../sales.duckdb}]}
]],
  ["b/vlroute.yaml"] = "state: {folder: ../state}\n",
  ["b/models/sources.yml"] = "sources: [{name: sales, database: pub, schema: s, tables: [{name: o, identifier: orders}]}]\n",
  ["b/models/revenue.sql"] = "select sum(id) as total from {{ source('sales', 'o') }}",
}

local PLAN = "sqlmesh plan %s --auto-apply --no-prompts"

describe("with real SQLMesh and dbt #slow", function()
  local box = Sandbox.each()

  local function run(status, folder, command)
    local result = box:shell(("cd %s && %s"):format(folder, command:gsub("^vlroute", '"$VLROUTE"')))
    assert.equal(status, result.status, command .. "\n" .. result.out .. result.err)
    return result.out .. result.err
  end

  local function story(title, tell)
    it(title, function()
      if box:shell("command -v dbt && command -v sqlmesh").status ~= 0 then
        return pending("dbt and sqlmesh are not both on the PATH")
      end
      box:write(FILES).env.DO_NOT_TRACK = "1"
      run(0, "a", "vlroute deploy --yes -- " .. PLAN:format("prod"))
      run(0, "b", "vlroute deploy --yes -- dbt build")
      tell()
    end)
  end

  for what, edits in pairs({
    removed = { nil, nil, nil, "identifier: orders", "identifier: other" },
    renamed = { "a/models/orders.sql", "s.orders", "s.sold", "identifier: orders", "identifier: sold" },
    ["put in another schema"] = { "a/models/orders.sql", "s.orders", "t.orders", "schema: s", "schema: t" },
    moved = { "a/vlroute.yaml", "catalog: pub", "catalog: new", "database: pub", "database: new" },
  }) do
    story("a model that is " .. what .. " names its reader, and keeps its name until that has changed", function()
      local _ = edits[1] and box:edit(edits[1], edits[2], edits[3]) or box:write({ ["a/models/orders.sql"] = false })
      run(0, "a", PLAN:format("prod"))
      assert.matches("pub.s.orders is read by fin.main.revenue", run(1, "a", "vlroute apply --yes"), 1, true)
      assert.equal(what == "removed", run(0, "a", "vlroute apply --yes --keep-old 7d"):find("nothing updates") ~= nil)
      run(0, "b", "dbt build")
      box.env.VLROUTE_NOW = "2099-01-01"
      assert.matches("stays since it is still read", run(0, "a", "vlroute janitor --yes"))
      run(0, "b", "dbt build")
      box:edit("b/models/sources.yml", edits[4], edits[5])
      run(0, "b", "vlroute deploy --yes -- dbt build")
      assert.matches("demote +pub.s.orders", run(0, "a", "vlroute janitor --yes"))
      run(0, "b", "dbt build")
    end)
  end

  story("a pull request is told of a dropped column, a changed type and a hidden column", function()
    box:edit("a/models/orders.sql", "1 AS id, 10 AS amount", "'1' AS id")
    box:write({
      ["a/policies/publishing.lua"] = [[
return { views = function(model) return model.name == "orders" and { { hide = { "email" } } } or nil end }]],
    })
    run(0, "a", "vlroute deploy --yes -- " .. PLAN:format("pr_1"))
    local expected = [[
pub.s.orders
  the column id changes from INTEGER to VARCHAR
  the column amount goes
  the column email is hidden
  read by fin.main.revenue (dbt, project finance)

1 view would break.
]]
    assert.equal(expected, run(3, "a", "vlroute run breaking pr_1"))
  end)
end)
