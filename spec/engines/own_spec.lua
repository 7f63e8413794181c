local Sandbox = require("spec.support.sandbox")

-- A whole engine: the two methods that have no default, on a DuckDB file of its own opening.
local POND = [[
local Pond = {}

Pond.facts = { title = "Pond", dialect = "duckdb", catalogs = "one", catalog_key = "name", longest = 30, identity = { "name" } }
Pond.names_columns = false

function Pond:query(sql)
  if not self.database then
    self.database = assert(require("vlroute.native.duckdb").open({
      self.env.VLROUTE_DUCKDB or "/usr/local/lib/vlroute/libduckdb.so",
      "libduckdb.so",
    }))
    self.database:query("ATTACH " .. self:literal(self.settings.name .. ".duckdb"))
  end
  local rows, reason = self.database:query(sql)
  return rows or self:fail(reason)
end

function Pond:list()
  local listing = { schemas = {}, objects = {} }
  for i, row in ipairs(self:query("SELECT schema_name FROM duckdb_schemas()")) do
    listing.schemas[i] = row[1]
  end
  for i, row in ipairs(self:query("SELECT schema_name, table_name, 'table', comment FROM duckdb_tables()"
    .. " UNION ALL SELECT schema_name, view_name, 'view', comment FROM duckdb_views() WHERE NOT internal")) do
    listing.objects[i] = { schema = row[1], name = row[2], type = row[3], comment = row[4] or nil }
  end
  return listing
end

return Pond
]]

describe("a project's own engine", function()
  local box = Sandbox.each()

  before_each(function()
    box:write({
      ["config.yaml"] = "gateways: {g: {connection: {type: pond, name: lake, token: hunter22}}}",
      ["engines/pond.lua"] = POND,
      ["models/m.sql"] = "MODEL (name s.m, kind FULL);\nSELECT 1 AS a",
    })
  end)

  it("builds, publishes and cleans up with only `query` and `list`", function()
    box:ok("apply --yes")
    box:edit("models/m.sql", "1", "2"):ok("apply --yes")
    box:ok("janitor --yes --ignore-ttl")
    assert.same({ "2" }, box:column("SELECT a FROM lake.s.m"))
    assert.equal(1, #box:tables())
  end)

  it("passes the trials of `doctor --write` with no more than those", function()
    assert.matches("ok +g +republish in lake.*ok +g +drop in lake", box:ok("doctor --write --yes").out)
    assert.same({}, box:column("SELECT schema_name FROM duckdb_schemas() WHERE schema_name LIKE 'vlroute%'"))
  end)

  it("inherits nothing from a file of vlroute's that has its name and is no engine", function()
    box:write({ ["engines/pond.lua"] = false, ["engines/cloud.lua"] = POND })
    box:edit("config.yaml", "pond", "cloud"):ok("apply --yes")
    assert.same({ "1" }, box:column("SELECT a FROM lake.s.m"))
  end)

  it("has its views adopted though it has no catalogs", function()
    box:edit("engines/pond.lua", 'catalogs = "one", catalog_key = "name"', 'catalogs = "none"')
    box:edit("engines/pond.lua", '.. ".duckdb"))', '.. ".duckdb")) self.database:query("USE lake")'):ok("apply --yes")
    box:shell("rm -r .vlroute")
    assert.same({ "adopt .s.m" }, Sandbox.actions(box:json("state adopt --yes")))
  end)

  it("reports its failures without their secrets", function()
    box:edit("models/m.sql", "1 AS a", "hunter22")
    assert.is_nil(box:fails("apply --yes", "lake.s.m could not be built", "Pond: ", "***"):find("hunter22"))
  end)

  it("has its facts checked like a bundled engine's, and no cache outlives them", function()
    box:write({
      ["policies/precedence.lua"] = "return { published_catalog = function(_, ctx) return ctx.gateway.engine.title end }",
    })
    assert.equal("pond", box:json("routes").routes[1].view.catalog)
    box:edit("engines/pond.lua", 'title = "Pond"', 'title = "Pool"'):edit("engines/pond.lua", "30", "10")
    box:fails("check", "cannot publish in catalog pool", "where Pool allows 10")
  end)

  it("may extend a bundled engine", function()
    box:write({
      ["config.yaml"] = "gateways: {g: {connection: {type: pond, database: lake.duckdb}, virtual_layer_catalog: pub}}",
      ["engines/pond.lua"] = [[return { extends = "duckdb", select = function(self, source)
        return "SELECT 7 AS extra, * FROM " .. self:name(source) end }]],
    })
    box:ok("apply --yes")
    assert.same({ { "7", "1" } }, box:sql("SELECT * FROM pub.s.m"))
  end)

  it("has its own `will_list` and `list` called, though the engine that it extends lists in another way", function()
    box:write({
      ["config.yaml"] = "gateways: {g: {connection: {type: pond, database: lake.duckdb}, virtual_layer_catalog: pub}}",
      ["engines/pond.lua"] = [[return { extends = "duckdb",
        will_list = function(_, object) io.stderr:write("will list ", object.catalog, "\n") end,
        list = function(self, object, ...)
          io.stderr:write("list ", object.catalog, "\n")
          return require("vlroute.engines.duckdb").list(self, object, ...)
        end }]],
    })
    assert.matches("^will list lake\nwill list pub\nlist lake\nlist pub\n", box:ok("apply --yes").err)
    assert.same({}, box:json("drift").drift)
  end)

  it("may list all its catalogs in one call, and is told whose columns have been asked for so far", function()
    box:write({
      ["config.yaml"] = "gateways: {g: {connection: {type: pond, database: lake.duckdb}, virtual_layer_catalog: pub}}",
      ["models/n.sql"] = "MODEL (name s.n, kind FULL);\nSELECT 2 AS a",
      ["engines/pond.lua"] = [[return { extends = "duckdb", list_catalogs = function(self, requests)
        for _, request in ipairs(requests) do
          local names = {}
          for _, object in ipairs(request.objects or {}) do names[object.name] = "+" .. object.name end
          io.stderr:write(request.catalog.catalog, names.m or "", names.n or "", " ")
          request.listing = self:list(request.catalog)
        end
        io.stderr:write("\n")
      end }]],
    })
    assert.matches("^lake pub%+m%+n \n", box:ok("apply --yes").err)
    box:write({ ["models/n.sql"] = false })
    assert.matches("\npub%+m%+n \n", box:ok("apply --yes --allow-removals").err) -- the second look is for n alone
  end)

  it("is offered for a type that is unknown", function()
    box:write({ ["engines/pond.lua"] = false }):fails("routes", '"pond" is no type', "engines/TYPE.lua")
  end)

  for text, message in pairs({
    ["\nreturn {"] = "engines/pond.lua:2: the engine failed to load",
    ["\n\nerror('no')"] = "engines/pond.lua:3: the engine failed to load: no",
    ["local _ = 1"] = "returns a table of methods",
    ["return {}"] = "needs facts.dialect",
    ["return {extends = 'oracle'}"] = "`extends` should be one of athena",
    ["return {facts = {dialect = 'klingon'}}"] = '"klingon" is no dialect',
    ["return {facts = {longst = 3}}"] = "longst is no fact",
    ["return {facts = {catalogs = 2}}"] = "facts.catalogs should be none, one or many",
    ["return {facts = {identity = {'token'}}}"] = "settings that hold no secret",
  }) do
    it("is refused with: " .. message, function()
      box:write({ ["engines/pond.lua"] = text }):fails("routes", message)
    end)
  end
end)
