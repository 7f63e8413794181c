-- What applying/ counts on from every engine.
local Site = require("spec.engines.site")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local AWKWARD = 'it\'s "é" `a\\b`; -- /* $$ %s\n\nsecond line\\'

local function contract(site)
  local engine, source, view

  local function make_schema(role, name)
    local schema = site:object(role, name)
    site:run(schema, engine:create_schema(schema, source))
  end

  local function build(object, fields)
    fields = tables.merge({ table = object, type = "table", comment = "mark", existing = site:listed(object) }, fields)
    site:run(object, engine:build(fields), { is_build = true })
  end

  local function publish(object, on, comment)
    local statements = engine:publish({
      view = object,
      source = on,
      columns = site:listed(on).columns,
      comment = comment or "mark",
      existing = site:listed(object),
    })
    site:run(object, statements, { reads = { on } })
  end

  local function view_steps(count)
    local steps, columns = {}, site:listed(source).columns
    for i = 1, count do
      local object = site:find("a_published.shown.v" .. i)
      local statements = engine:publish({ view = object, source = source, columns = columns, comment = "mark" })
      steps[i] = { object = object, statements = statements, reads = { source } }
    end
    return steps
  end

  before_each(function()
    engine, source, view = site:engine(), site:find("a_physical.stored.t"), site:find("a_published.shown.v")
    make_schema("a_physical", source.schema)
    make_schema("a_published", view.schema)
    build(source, { query = "SELECT 1 AS id, 'one' AS label" })
  end)

  it("gives values as text and NULL as false, keeps any text in a literal, and raises a problem for bad SQL", function()
    assert.same({ { "7", false, AWKWARD } }, engine:query("SELECT 7 AS a, NULL AS b, " .. engine:literal(AWKWARD)))
    local ok, failure =
      pcall(engine.query, engine, "SELECT * FROM " .. engine:name(site:find("a_physical.stored.lost")))
    assert.is_false(ok)
    assert.is_true(problems.is_failure(failure))
    assert.matches("lost", tostring(failure):lower())
  end)

  it("lists schemas, tables and views with their comments and columns, and no catalog that is missing", function()
    publish(view, source, AWKWARD)
    local listed = site:listed(source)
    assert.same({ "table", "mark" }, { listed.type, listed.comment })
    assert.same({ "view", AWKWARD }, { site:listed(view).type, site:listed(view).comment })
    if engine.names_columns then
      assert.same({ site:fold("id"), site:fold("label") }, { listed.columns[1].name, listed.columns[2].name })
      assert.is_string(listed.columns[1].type)
    end
    make_schema("a_published", site:schema("vacant"))
    local schemas = tables.set(engine:list(view, { site:schema("vacant"), site:schema("absent") }).schemas)
    assert.same({ true }, { schemas[site:schema("vacant")], schemas[site:schema("absent")] })
    assert.is_nil(engine:list(site:object(site:schema("nowhere"), view.schema, view.name), { view.schema }))
  end)

  it("lists several catalogs at once as it lists each, and one that is missing spoils no other", function()
    publish(view, source)
    local requests = tables.map({ source, site:object(site:schema("nowhere"), view.schema), view }, function(object)
      return { engine = engine, catalog = object, schemas = { object.schema } }
    end)
    engine:list_catalogs(requests)
    for _, request in ipairs(requests) do
      assert.same({ engine:list(request.catalog, request.schemas) }, { request.listing, request.fault })
    end
    assert.same(
      { source.name, view.name },
      { requests[1].listing.objects[1].name, requests[3].listing.objects[1].name }
    )
  end)

  it("still gives names, types and columns in a brief listing", function()
    local brief, full = engine:list(source, { source.schema }, true).objects, site:listed(source)
    assert.same({ 1, full.name, "table", full.columns }, { #brief, brief[1].name, brief[1].type, brief[1].columns })
  end)

  it("replaces a view with one of other columns", function()
    local other = site:find("a_physical.stored.other")
    build(other, { type = "view", query = "SELECT 'x' AS label, 2 AS total, 3 AS extra" })
    publish(view, source)
    assert.same({ "1 one" }, site:rows(view))
    publish(view, other, "new mark")
    assert.same({ "x 2 3" }, site:rows(view))
    assert.same({ "view", "new mark" }, { site:listed(other).type, site:listed(view).comment })
  end)

  it("builds a table again under a view, and keeps the old rows if that fails", function()
    publish(view, source)
    build(source, { query = "SELECT 2 AS id, 'two' AS label", comment = "again" })
    assert.same({ "2 two" }, site:rows(view))
    assert.is_false(pcall(build, source, { query = "SELECT no_such_column" }))
    assert.same({ "2 two" }, site:rows(view))
    assert.equal("again", site:listed(source).comment)
  end)

  it("builds a seed, with no row twice when it is built again", function()
    local object, seed = site:find("a_physical.stored.seed"), { columns = {} }
    for i, inferred in ipairs({ "integer", "text", "float", "boolean", "date", "timestamp" }) do
      seed.columns[i] = { name = site:fold("c" .. i), inferred = inferred }
    end
    seed.rows = {
      { "1", AWKWARD, "1.5", "true", "2024-02-29", "2024-02-29 10:30:00" },
      { "2", false, false, false, false, false },
    }
    build(object, { seed = seed })
    build(object, { seed = seed })
    assert.same(
      { { "1", AWKWARD, "1.5" }, { "2", false, false } },
      engine:query(("SELECT c1, c2, c3 FROM %s ORDER BY c1"):format(engine:name(object)))
    )
    assert.equal("mark", site:listed(object).comment)
  end)

  it("drops only empty schemas and the right type of object, and may do each twice", function()
    local schema = site:object("a_physical", source.schema)
    publish(view, source)
    make_schema("a_physical", source.schema)
    assert.is_false(pcall(site.run, site, schema, engine:drop_schema(schema)))
    pcall(site.run, site, source, engine:drop(source, "view"))
    assert.same({ "1 one" }, site:rows(view))
    for _ = 1, 2 do
      site:run(view, engine:drop(view, "view"))
      site:run(source, engine:drop(source, "table"))
    end
    for _ = 1, 2 do
      site:run(schema, engine:drop_schema(schema))
    end
    assert.is_nil(site:listed(view))
    assert.is_nil(tables.set(engine:list(source, {}).schemas)[source.schema])
  end)

  it("tells of each step once, and a step that fails spoils no other", function()
    local steps, told = view_steps(6), {}
    table.insert(steps[3].statements, 1, "SELECT no_such_column")
    engine:run(steps, function(step)
      told[step] = (told[step] or 0) + 1
      return true
    end)
    for i, step in ipairs(steps) do
      assert.same({ 1, i ~= 3, i == 3 }, { told[step], step.done == true, step.error ~= nil })
    end
    assert.equal(5, #site:contents().views)
    assert.is_nil(site:listed(steps[3].object))
  end)

  it("blames only the steps that fail, among many", function()
    local steps, failing = view_steps(20), { [6] = true, [7] = true, [20] = true }
    for i in pairs(failing) do
      table.insert(steps[i].statements, 1, "SELECT no_such_column")
    end
    engine:run(steps, function()
      return true
    end)
    for i, step in ipairs(steps) do
      assert.same({ not failing[i], failing[i] }, { step.done == true, step.error and true })
    end
    assert.equal(17, #site:contents().views)
  end)

  it("starts no more steps once it is told to stop, and knows which are done", function()
    local steps = view_steps(40)
    engine:run(steps, function()
      return false
    end)
    local there = tables.set(tables.map(engine:list(view, { view.schema }).objects, function(listed)
      return listed.name
    end))
    for _, step in ipairs(steps) do
      assert.equal(there[step.object.name], step.done)
    end
    assert.same({ true }, { steps[1].done, steps[40].done })
  end)
end

Site.on_every_engine("the engine contract", contract, { is_quick = true, runs_live = true })
