local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local facts = require("spec.owners.facts")
local hook = require("spec.support.policies").hook
local tables = require("vlroute.base.tables")

local CONFIG = [[
project: a
gateways: {main: {connection: {type: duckdb, database: db.duckdb}}}
model_defaults: {dialect: duckdb, start: 2024-01-01}
variables: {team: north}
]]

local PROJECT = {
  ["config.yaml"] = CONFIG,
  ["models/declared.sql"] = [[
MODEL (
  name s.declared,
  column_descriptions (ID = 'It''s the key', "a b" = @team),
  grants ('SELECT' = ['a@example.com', @team, @'r_@{team}'], 'insert' = loader, 'update' = []),
  virtual_properties (creatable_type = SECURE)
);
SELECT 1 AS id, /* ignored */ 2 AS "a b", 3 AS c /* ignored */ FROM range(1)]],
  ["models/inline.sql"] = [[
MODEL (name s.inline, grants ('select' = 'bi'), grants_target_layer physical);
WITH t AS (SELECT 1 AS a /* inner */, 2 AS b, 3 AS c)
SELECT -- of the query
  t.A, -- first
  -- above
  b,
  c::INT /* earlier */ /* cast */,
  -- of an operand
  a + 1 AS d,
  ABS(a /* of an argument */) AS e,
  a AS f_@{team} -- last
  -- of FROM
FROM t]],
  ["models/seeded.sql"] = "MODEL (name s.seeded, kind SEED (path '../s.csv'), column_descriptions (id = 'Key'));",
  ["s.csv"] = "id\n1\n",
  ["models/each.sql"] = [[
MODEL (name s.@area, blueprints ((area := east), (area := west)), grants ('select' = [@'@{area}_readers']));
SELECT 1 AS id]],
  ["models/python.py"] = [[
import pandas as pd
from sqlmesh import model

@model("s.python", columns={"id": "int"}, column_descriptions={"id": "Key"}, grants={"select": ["a@b.c", "bi"]})
def execute(context, **kwargs):
    return pd.DataFrame({"id": [1]})
]],
}

local function described(descriptions)
  local columns = {}
  for name, description in pairs(descriptions) do
    columns[name] = { description = description }
  end
  return columns
end

local EXPECTED = {
  declared = {
    columns = described({ id = "It's the key", ["a b"] = "north" }),
    grants = { select = { "a@example.com", "north", "r_north" }, insert = { "loader" }, update = {} },
    secure = true,
  },
  inline = { columns = described({ a = "first", b = "above", c = "cast", f_north = "last" }) },
  seeded = { columns = described({ id = "Key" }) },
  east = { grants = { select = { "east_readers" } } },
  west = { grants = { select = { "west_readers" } } },
  python = { columns = described({ id = "Key" }), grants = { select = { "a@b.c", "bi" } } },
}

describe("a SQLMesh model's columns, access and grants", function()
  local box = Sandbox.each()

  local function from_state(node)
    Mesh.new():plan("prod", { { "db.s.m", node = node } }):export(Mesh.project(box)):store(box)
    local exported = facts.of(box).m
    assert.same(exported, facts.of(Mesh.project(box, "owner: sqlmesh")).m)
    return exported
  end

  it("come from its file, also through the cache", function()
    box:write(PROJECT)
    local own = tables.merge(EXPECTED, { inline = tables.merge(EXPECTED.inline, { has_inline_comments = true }) })
    assert.same(own, facts.of(box))
    assert.same(own, facts.of(box))
    assert.same(EXPECTED, facts.of(box:write({ ["vlroute.yaml"] = "tables: {owner: sqlmesh}" }), "--from-files"))
  end)

  it("are the same in the state that SQLMesh writes, but for a name that needs a variable #slow", function()
    box:write(PROJECT):write({ ["vlroute.yaml"] = "tables: {owner: sqlmesh}" })
    box:write({ ["models/named.sql"] = "MODEL (name s.named);\nSELECT 1 AS f_@{team} /* x */ FROM range(1)" })
    box:edit("models/inline.sql", "f_@{team}", "f_north")
    if
      not facts.run(
        box,
        "sqlmesh plan --auto-apply --no-prompts --skip-backfill && sqlmesh state export -o state.json --no-confirm"
      )
    then
      return pending("SQLMesh is not installed")
    end
    local expected = tables.merge(EXPECTED, { named = { columns = "?" } })
    assert.same(expected, facts.of(box))
    assert.same(expected, facts.of(box, "--sqlmesh-export state.json"))
  end)

  it("come from an export and from the state's tables", function()
    assert.same(
      { columns = described({ id = "Key" }), grants = { select = { "bi" } }, secure = true },
      from_state({
        query = { sql = "SELECT id /* Key */ FROM t" },
        grants = "('select' = ['bi'])",
        virtual_properties = "('creatable_type' = 'secure', labels = @labels())",
      })
    )
  end)

  it("are unknown where the state has a macro or Jinja", function()
    assert.same(
      { columns = "?", grants = "?", secure = "?" },
      from_state({
        query = { sql = "JINJA_QUERY_BEGIN;\nSELECT {{ x() }}\nJINJA_END;" },
        grants = "('select' = ['r_@{gateway}'])",
        virtual_properties = "(creatable_type = @IF(@gateway = 'prod', SECURE, NULL))",
      })
    )
  end)

  it("are unknown where only the files of a dbt project that SQLMesh runs have them", function()
    local node = { dbt_node_info = { unique_id = "model.shop.m" }, grants = "('select' = ['bi'])" }
    local expected = { access = "?", group = "?", meta = "?", columns = "?", grants = { select = { "bi" } } }
    assert.same(expected, from_state(node))
    node.column_descriptions, expected.columns =
      { id = "Key" }, { id = { description = "Key", tags = "?", meta = "?" } }
    assert.same(expected, from_state(node))
    box:write({ ["policies/precedence.lua"] = hook("gateway", "return model.columns.email and 'other' or nil") })
    box:fails("routes", "cannot know columns.email of s.m", "dbt parse")
  end)

  it("are unknown one by one where a file computes them, also through the cache", function()
    box:write({
      ["config.yaml"] = CONFIG:gsub("team: north", "api_token: correct-horse-battery"),
      ["models/m.sql"] = [[
MODEL (name s.m, tags (a, @more()), description @text(), grants ('select' = [@api_token]),
  column_descriptions (a = 'A', b = @text()));
SELECT 1 AS a]],
      ["models/p.py"] = '@model("s.p", tags=["a", B], grants=GRANTS, column_descriptions={**SHARED})\ndef f(): pass',
      ["models/q.py"] = '@model("s.q", is_sql=True, virtual_properties={"creatable_type": KIND})\ndef f(): pass',
    })
    local expected = {
      m = { tags = "?", description = "?", grants = "?", columns = described({ a = "A", b = "?" }) },
      p = { tags = "?", grants = "?", columns = "?" },
      q = { columns = "?", secure = "?" },
    }
    box:ok("check")
    assert.same(expected, facts.of(box))
    assert.same(expected, facts.of(box))
    box:write({ ["policies/precedence.lua"] = hook("gateway", "return model.grants.select and 'other' or nil") })
    box:fails("routes", "models/m.sql:1", "cannot know grants of s.m: it is computed by @api_token", "write grants out")
  end)

  it("take `secure` from model_defaults, unless the model says otherwise", function()
    box:write({
      ["config.yaml"] = CONFIG:gsub("start:", "virtual_properties: {creatable_type: SECURE}, start:"),
      ["models/m.sql"] = "MODEL (name s.m, virtual_properties (other = 1)); SELECT 1 AS a",
      ["models/n.sql"] = "MODEL (name s.n, virtual_properties (creatable_type = NULL)); SELECT 1 AS a",
    })
    assert.same({ m = { secure = true }, n = {} }, facts.of(box))
  end)

  it("can be given to a model in a policy's spec", function()
    local body = "return model.grants.select[2] .. '_' .. model.columns.id.description"
    box:write({ ["own/precedence.lua"] = hook("published_catalog", body) })
    local project = require("vlroute.api.testing").project({
      policies = box:file("own"),
      models = { ["s.m"] = { grants = { select = { "a", "b" } }, column_descriptions = { id = "key" } } },
    })
    assert.equal("b_key.s.m", project:view("s.m"))
  end)
end)
