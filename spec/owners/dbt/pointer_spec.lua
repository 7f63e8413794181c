-- pointer-release-1.json never changes. It holds what the first release (6177da9) gave for the project below, once
-- it was applied: `routes`, `show` and `state export`.
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

local RELEASED = json.decode(fs.read("spec/owners/dbt/pointer-release-1.json"))
local MANIFEST = " --dbt-manifest m.json"

describe("dbt's latest-version pointer", function()
  local box = Sandbox.each()

  local function set_latest(latest)
    box:write({
      ["m.json"] = projects.manifest({
        ["model.shop.m.v1"] = { alias = "m_v1", version = 1, latest_version = latest },
        ["model.shop.m.v2"] = { alias = "m_v2", version = 2, latest_version = latest },
      }),
    })
  end

  before_each(function()
    box.env.VLROUTE_NOW = "2026-12-02"
    local flags = "name: shop\nprofile: shop\nflags: {latest_version_pointer_enabled_by_default: true}"
    box:write(projects.shop({ ["dbt_project.yml"] = flags }))
    set_latest(1)
    box:sql(
      "CREATE SCHEMA wh.s; CREATE TABLE wh.s.m_v1 AS SELECT 1 v; CREATE TABLE wh.s.m_v2 AS SELECT 2 v",
      "wh.duckdb"
    )
  end)

  -- A route has since gained the list of its views, and `show` two more fields.
  local function as_released(result)
    for _, route in ipairs(result.routes) do
      assert.same({ route.view }, route.views)
      route.views = nil
    end
    result.kept, result.applied_projects = nil, nil
    return result
  end

  it("has the rows and counts that the first release gave it", function()
    box:ok("apply --yes" .. MANIFEST)
    assert.same(RELEASED.routes, as_released(box:json("routes" .. MANIFEST)))
    assert.same(RELEASED.show, as_released(box:json("show")))
    assert.equal(3, box:json("check" .. MANIFEST).models)
  end)

  it("needs no DDL and no new record in a store of the first release", function()
    box:write({ ["export.json"] = json.encode(RELEASED.export) }):ok("state import export.json")
    assert.same(RELEASED.show, as_released(box:json("show")))
    box:ok("plan --exit-code" .. MANIFEST)
  end)

  it("stays one view when another version becomes the latest", function()
    box:ok("apply --yes" .. MANIFEST)
    set_latest(2)
    local applied = box:json("apply --yes" .. MANIFEST)
    assert.same({ "publish pub.s.m" }, Sandbox.actions(applied))
    assert.same({ "new table", 1 }, { applied.actions[1].reason, applied.changed_models })
    assert.same({ "2" }, box:column("FROM pub.s.m"))
  end)

  it("is told from its model by a policy", function()
    local policy = 'return { published_catalog = function(model) return model.name == "m" and "api" or nil end }'
    box:write({ ["policies/precedence.lua"] = policy })
    local expected = { ["wh.s.m"] = "api.s.m", ["wh.s.m_v1"] = "pub.s.m_v1", ["wh.s.m_v2"] = "pub.s.m_v2" }
    assert.same(expected, Sandbox.routes(box:json("routes" .. MANIFEST)))
  end)

  it("is plain data to a check, like any model", function()
    box:write({
      ["policies/checks.lua"] = [[return { check = function(route)
        local json = require("vlroute").json
        local model = json.decode(json.encode(route.model))
        return { { severity = "warning", message = model.name .. " " .. model.kind .. " " .. route.view.name } }
      end }]],
    })
    local messages = tables.map(box:json("check" .. MANIFEST).warnings, function(warning)
      return warning.message
    end)
    assert.same({ "m_v1 table m_v1", "m view m", "m_v2 table m_v2" }, messages)
  end)

  it("does not collide with its own model when they have no route and are not loaded", function()
    box:write({ ["vlroute.yaml"] = false }):ok("apply --yes" .. MANIFEST)
    box:write({
      ["other/config.yaml"] = "project: other\ngateways: {own: {connection: {type: duckdb, database: own.duckdb}}}",
      ["other/models/n.sql"] = "MODEL (name s.n); SELECT 1 AS v",
    })
    assert.same({ "build own.s.n", "publish own.s.n" }, Sandbox.actions(box:json("plan -p other")))
  end)
end)
