local Sandbox = require("spec.support.sandbox")
local duckdb = require("vlroute.engines.duckdb.instance")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local lfs = require("lfs")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

local model = projects.model
local NOW = "2030-01-01T00:00:00Z"

local function route(catalog, more)
  return { ["config.yaml"] = projects.single(catalog, more)["config.yaml"] }
end
local function two(a, b)
  return {
    ["a/config.yaml"] = projects.config("a", a),
    ["a/models/m.sql"] = model("s.m", "SELECT 1 AS v"),
    ["b/config.yaml"] = projects.config("b", b),
    ["b/models/m.sql"] = model("s.m", "SELECT 2 AS v"),
  }
end

-- The model's views, each a Lua table.
local function views(...)
  local policy = ("return { views = function() return { %s } end }"):format(table.concat({ ... }, ", "))
  return { ["policies/publishing.lua"] = policy }
end

local ONE = projects.single("pub")
local CHANGED = { ["models/m.sql"] = model("s.m", "SELECT 2 AS v") }
local SHAPED = tables.merge(
  ONE,
  { ["models/m.sql"] = model("s.m", "FROM (VALUES (1, 'secret'), (9, 'secret')) t(v, ssn)") },
  views("{ hide = { 'ssn' }, where = 'v < 9' }", "{ key = 'k', name = 'n', columns = { 'v' }, where = 'v = 1' }")
)
local BOTH = { projects = { "a", "b" } }

-- The files of each `before` are applied in turn. Then the `files` are written, and the command is killed.
-- At every point each `readable` value must come back through one of its names, and no view may show what is `hidden`.
local KINDS = {
  {
    "a first deploy",
    files = tables.merge(
      ONE,
      { ["models/seed.sql"] = "MODEL (name s.seed, kind SEED (path 'v.csv'));", ["models/v.csv"] = "v\n3\n" }
    ),
  },
  { "a changed query", before = { ONE }, files = CHANGED, readable = { ["[12]"] = { "pub.s.m" } } },
  { "a move", before = { ONE }, files = route("new"), readable = { ["1"] = { "pub.s.m", "new.s.m" } } },
  {
    "a move that keeps the old name, with a changed query",
    before = { ONE },
    files = tables.merge(route("new"), CHANGED),
    command = "apply --keep-old 1d",
    options = { keep_old = 86400 },
    readable = { ["[12]"] = { "pub.s.m" } },
  },
  {
    "a move into a name that another model leaves",
    before = { two("one", "two") },
    files = two("two", "three"),
    command = "apply -p a -p b",
    options = BOTH,
    readable = { ["1"] = { "one.s.m", "two.s.m" }, ["2"] = { "two.s.m", "three.s.m" } },
  },
  {
    "a swap",
    before = { two("one", "two") },
    files = two("two", "one"),
    command = "apply -p a -p b",
    options = BOTH,
    readable = { ["[12]"] = { "one.s.m" } },
  },
  {
    "a partial plan with a dependant that is not loaded",
    before = { tables.merge(two("one", "two"), { ["b/models/m.sql"] = model("s.m", "FROM a_store.s.m") }) },
    before_options = BOTH,
    files = { ["a/models/m.sql"] = CHANGED["models/m.sql"] },
    command = "apply -p a",
    options = { projects = { "a" } },
    readable = { ["[12]"] = { "two.s.m" } },
  },
  {
    "a removal",
    before = { tables.merge(ONE, { ["models/n.sql"] = model("s.n") }) },
    files = { ["models/n.sql"] = false },
    readable = { ["1"] = { "pub.s.m" } },
  },
  {
    "a development environment in a catalog of its own",
    before = { projects.single("pub", "environment_suffix_target: catalog") },
    files = CHANGED,
    command = "apply dev",
    options = { environment = "dev" },
    readable = { ["1"] = { "pub.s.m" } },
  },
  {
    "several views that change shape, move and are added, on a table that gains a column",
    before = { SHAPED },
    files = tables.merge(
      { ["models/m.sql"] = model("s.m", "FROM (VALUES (2, 'secret', 'secret'), (9, 'secret', '')) t(v, ssn, pin)") },
      views(
        "{ hide = { 'pin' }, replace = { ssn = 'NULL' }, where = 'v = 2', column_descriptions = { v = 'Value' } }",
        "{ key = 'k', name = 'o', hide = { 'ssn', 'pin' }, where = 'v < 9' }",
        "{ key = 'l', name = 'p', columns = { 'v' }, where = 'v < 9' }"
      )
    ),
    command = "apply --keep-old 1d",
    options = { keep_old = 86400 },
    readable = { ["[12]"] = { "pub.s.m" }, ["^[12]"] = { "pub.s.n" } },
    hidden = { "secret", "9" },
  },
  {
    "two views of a model that exchange names and change shape",
    before = { SHAPED },
    files = views(
      "{ name = 'n', columns = { 'v' }, where = 'v < 9' }",
      "{ key = 'k', hide = { 'ssn' }, where = 'v = 1' }"
    ),
    readable = { ["1"] = { "pub.s.m" }, ["^1"] = { "pub.s.n" } },
    hidden = { "secret", "9" },
  },
  {
    "a rebuild",
    before = { ONE },
    command = "apply --rebuild s.m",
    options = { rebuild = { "s.m" } },
    readable = { ["1"] = { "pub.s.m" } },
  },
  {
    "a rollback",
    before = { ONE, route("new") },
    command = "rollback --to 1",
    call = "rollback",
    options = { to = 1 },
    readable = { ["1"] = { "pub.s.m", "new.s.m" } },
  },
  {
    "the janitor",
    before = { projects.single("pub", "environment_suffix_target: catalog\nenvironment_ttl: 0s") },
    before_options = { environment = "dev" },
    command = "janitor --ignore-ttl",
    call = "janitor",
    options = { ignore_ttl = true },
  },
}

-- Calls the API in this process, which is quicker than starting another, from within the sandbox.
local function call(box, name, options)
  assert(lfs.chdir(box.path))
  local ok, result = pcall(vlroute[name], tables.merge(options, { env = box.env }))
  assert(lfs.chdir(Sandbox.ROOT))
  return ok and result or error(tostring(result), 0)
end

local OBJECTS = [[SELECT database_name, schema_name, '', '', '' FROM duckdb_schemas()
  UNION ALL SELECT database_name, schema_name, table_name, sql, comment FROM duckdb_tables()
  UNION ALL SELECT database_name, schema_name, view_name, sql, comment FROM duckdb_views() WHERE NOT internal ORDER BY ALL]]

-- Every schema, table and view, by name the first value that each gives, and all that the views in `pub` show.
local function warehouse_of(box)
  duckdb.join(box, box.env)
  for _, name in ipairs(fs.list(box.path)) do
    if name:find("%.duckdb$") then
      duckdb.attach(fs.stem(name), box:file(name), true)
    end
  end
  local objects, values, shown = duckdb.query(OBJECTS), {}, {}
  for _, object in ipairs(objects) do
    local name = table.concat(object, ".", 1, 3)
    local rows = object[3] ~= "" and (duckdb.try("FROM " .. name) or { { "broken" } })
    values[name] = rows and rows[1][1] or nil
    shown[name] = rows and object[1] == "pub" and json.encode(rows) or nil
  end
  duckdb.leave(box)
  return { objects = objects, values = values, shown = shown }
end

-- The store and the warehouse, without the random names of the store and the sandbox.
local function everything(box)
  local export = box:exists(".vlroute/state/data.mdb") and call(box, "export") or { id = "no store" }
  local text = json.encode({ store = export, warehouse = warehouse_of(box) })
  return json.decode((text:gsub(export.id, "ID"):gsub('"tmp%.%w+"', '"FOLDER"')))
end

local function assert_readable(values, readable, point)
  for value, names in pairs(readable) do
    local answering = tables.filter(names, function(name)
      return (values[name] or ""):find(value)
    end)
    assert(answering[1], ("at point %d none of %s gives %s"):format(point, table.concat(names, ", "), value))
  end
end

local function assert_hidden(shown, hidden, point)
  for name, rows in pairs(shown) do
    for _, value in ipairs(hidden) do
      assert(not rows:find(value, 1, true), ("at point %d %s shows %s"):format(point, name, value))
    end
  end
end

local function prepare(box, kind)
  box.env.VLROUTE_NOW = NOW
  for _, files in ipairs(kind.before or {}) do
    call(box:write(files), "apply", kind.before_options or kind.options == BOTH and BOTH or nil)
  end
  box:write(kind.files or {})
end

local function copy_of(box)
  local copy = Sandbox.new()
  copy.env.VLROUTE_NOW = NOW
  assert(os.execute(("cp -r %s/. %s"):format(Sandbox.quote(box.path), Sandbox.quote(copy.path))))
  return copy
end

local function interrupt(box, signal, point, kind)
  local script = Sandbox.quote(Sandbox.ROOT .. "/spec/lifecycle/interrupt.lua")
  return box:run(("run %s -- %s %d %s --yes"):format(script, signal, point, kind.command or "apply"))
end

describe("killed before and after each statement and each commit, #slow", function()
  local box = Sandbox.each()

  for _, kind in ipairs(KINDS) do
    it(kind[1] .. " is finished by the next run, as if never broken", function()
      prepare(box, kind)
      local unbroken <close> = copy_of(box)
      local err = interrupt(unbroken, "KILL", 0, kind).err
      local points = tonumber((assert(err:match("points: (%d+)"), err)))
      local expected, previous = everything(unbroken), nil
      assert.is_true(points >= 10)
      for point = 1, points do
        local killed <close> = copy_of(box)
        assert.equal(128 + 9, interrupt(killed, "KILL", point, kind).status)
        local left = everything(killed)
        if not tables.equal(left, previous) then -- many neighbouring points leave the very same behind
          assert_readable(left.warehouse.values, kind.readable or {}, point)
          assert_hidden(left.warehouse.shown, kind.hidden or {}, point)
          call(killed, kind.call or "apply", kind.options)
          assert.same(expected, everything(killed), "after point " .. point)
        end
        previous = left
      end
    end)
  end
end)

describe("an apply that was cut short", function()
  local box = Sandbox.each()
  local MOVE = { command = "apply -p a" }

  -- Leaves project a's move stored, but not yet published.
  local function cut_short(signal)
    box.env.VLROUTE_NOW = NOW
    call(box:write(two("one", "two")), "apply", BOTH)
    box:write(two("new", "two"))
    for point = 1, math.huge do
      local trial <close> = copy_of(box)
      assert.not_equal(0, interrupt(trial, "KILL", point, MOVE).status)
      if call(trial, "show").routes[1].view.catalog == "new" then
        return interrupt(box, signal, point, MOVE)
      end
    end
  end

  it("is finished by an apply of another project", function()
    cut_short("KILL")
    assert.equal("unfinished", box:json("show").status)
    box:ok("janitor --yes --ignore-ttl -p a")
    assert.same({ "one.s.m", "two.s.m" }, box:views())
    box:ok("apply --yes -p b")
    assert.same({ "new.s.m", "two.s.m" }, box:views())
  end)

  it("stops between statements on Ctrl-C, and does not block a different apply", function()
    local result = cut_short("INT")
    assert.equal(1, result.status)
    assert.matches("interrupted", result.err)
    box:write(two("one", "two")):ok("apply --yes -p a")
    assert.same({ "one.s.m", "two.s.m" }, box:views())
    assert.equal("active", box:json("show").status)
  end)
end)
