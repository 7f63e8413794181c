-- What applying/ counts on from every engine about a view's shape, comments and grants.
local Site = require("spec.engines.site")
local tables = require("vlroute.base.tables")

local AWKWARD = 'it\'s "é" `a\\b`; -- /* $$ $vlroute$ %s\n\nsecond line\\'

-- Makes a table, and the schema for its views.
local function prepare(site)
  local engine, source = site:engine(), site:find("a_physical.stored.t")
  for role, name in tables.sorted({ a_physical = "stored", a_published = "shown" }) do
    local schema = site:object(role, site:schema(name))
    site:run(schema, engine:create_schema(schema, source))
  end
  site:build(source, "SELECT 1 AS id, 'one' AS label UNION ALL SELECT 2, 'two'")
  return engine, source, site:find("a_published.shown.v")
end

local function shapes(site)
  local engine, source, view, id, label

  local function comments_of(object, are_all_needed)
    local comments = {}
    for _, column in ipairs(site:columns(object, are_all_needed) or {}) do
      comments[column.name] = column.comment
    end
    return comments
  end

  local function computed(column, sql)
    return { name = column.name, type = "", sql = sql .. " AS " .. engine:quote(column.name) }
  end

  before_each(function()
    engine, source, view = prepare(site)
    id, label = table.unpack(site:columns(source, true))
  end)

  it("shows only the columns and rows that it is given, and computes a column", function()
    site:publish(view, source, { columns = { label } })
    assert.same({ "one", "two" }, site:rows(view))
    site:publish(view, source, { columns = { id, computed(label, "upper(label)") }, where = "(id > 1 OR id < 0)" })
    assert.same({ "2 TWO" }, site:rows(view))
    site:publish(view, source)
    assert.same({ "1 one", "2 two" }, site:rows(view))
  end)

  it("replaces a view whose columns are reordered, retyped or dropped", function()
    for _, case in ipairs({
      { { id, label }, "1 one" },
      { { label, id }, "one 1" },
      { { label, computed(id, "'masked'") }, "one masked" },
      { { label, computed(id, "id + 1") }, "one 2" },
      { { computed(label, "7"), id }, "7 1" },
      { { label, id }, "one 1" },
      { { id }, "1" },
    }) do
      site:publish(view, source, { columns = case[1], where = "(id = 1)", comment = case[2] })
      assert.same({ { case[2] }, case[2] }, { site:rows(view), site:listed(view).comment })
    end
  end)

  it("sets, replaces and removes the comments of columns", function()
    for _, comments in ipairs({
      { { name = id.name, comment = "the key" }, { name = label.name, comment = AWKWARD } },
      { { name = label.name, comment = "a word" } },
      {},
    }) do
      site:publish(view, source, { column_comments = comments[1] and comments })
      local expected = {}
      for _, column in ipairs(comments) do
        expected[column.name] = column.comment
      end
      assert.same({ expected, expected }, { comments_of(view, true), comments_of(view, false) })
      assert.same({ "mark", { "1 one", "2 two" } }, { site:listed(view).comment, site:rows(view) })
    end
  end)

  it("takes a column's name as text", function()
    local name, odd = "a" .. site.harness.odd .. "z", site:find("a_physical.stored.odd")
    site:build(odd, ("SELECT 1 AS id, 2 AS %s"):format(engine:quote(name)))
    local column = site:columns(odd, true)[2]
    assert.equal(name, column.name)
    site:publish(view, odd, { columns = { column }, column_comments = { { name = name, comment = "odd" } } })
    assert.same({ { "2" }, { [name] = "odd" } }, { site:rows(view), comments_of(view, false) })
    site:publish(view, odd, { columns = { computed(column, "'x'") } })
    assert.same({ { "x" }, {} }, { site:rows(view), comments_of(view, true) })
  end)

  it("gives the definition of a view without a mark, and replaces it", function()
    site:run(view, { ("CREATE VIEW %s AS SELECT label FROM %s"):format(engine:name(view), engine:name(source)) }, {
      reads = { source },
    })
    local listed = site:listed(view)
    engine:add_protections({ { object = view, listed = listed } })
    assert.matches("select%s.*label.*stored", listed.sql:lower())
    assert.is_nil(listed.unkeepable)
    site:publish(view, source)
    assert.same({ "mark", { "1 one", "2 two" } }, { site:listed(view).comment, site:rows(view) })
  end)
end

local function grants(site)
  local engine, source, view, first, second

  local function held(object)
    local listed = engine:list_grants({ object }, object.catalog)[object.id] or {}
    return tables.keys(tables.set(tables.map(listed, function(grant)
      return grant.privilege .. " " .. grant.principal
    end)))
  end

  local function expect(object, ...)
    local texts = tables.map({ ... }, function(grant)
      return grant.privilege .. " " .. grant.principal
    end)
    assert.same(tables.keys(tables.set(texts)), held(object))
  end

  before_each(function()
    engine, source, view = prepare(site)
    first, second = table.unpack(tables.map(site:principals(), function(principal)
      return (assert(engine:as_grant("select", principal)))
    end))
    site:publish(view, source)
  end)

  it("lists a grant as it was asked for, however often it is given, until it is revoked", function()
    local other = site:find("a_published.shown.other")
    site:publish(other, source)
    assert.same({}, engine:list_grants({ view, other }, view.catalog))
    for _ = 1, 2 do
      site:run(view, tables.join(engine:grant(view, first), engine:grant(view, second)))
    end
    expect(view, first, second)
    assert.same({ view.id }, tables.keys(engine:list_grants({ view, other }, view.catalog)))
    assert.equal(2, #engine:list_grants({ view, other }, view.catalog)[view.id])
    for _ = 1, 2 do
      site:run(view, engine:revoke(view, first))
    end
    expect(view, second)
  end)

  it("keeps grants when a view is published again, with the same columns or others", function()
    site:run(view, tables.join(engine:grant(view, first), engine:grant(view, second)))
    site:publish(view, source, { comment = "again" })
    expect(view, first, second)
    site:publish(view, source, { columns = { site:columns(source, true)[2] } })
    expect(view, first, second)
  end)

  it("keeps the grants of a view that it takes over", function()
    local old = site:find("a_published.shown.old")
    site:run(old, { ("CREATE VIEW %s AS SELECT 1 AS n"):format(engine:name(old)), engine:grant(old, first)[1] })
    site:publish(old, source)
    expect(old, first)
  end)

  it("gives and lists what else a reader needs", function()
    for _, need in ipairs(engine:needs(view, source, first)) do
      local object = site:place(need)
      for _ = 1, 2 do
        site:run(object, engine:grant(object, need))
      end
      assert.is_true(tables.set(held(object))[need.privilege .. " " .. need.principal])
    end
    expect(view)
  end)

  it("takes no SQL for a privilege", function()
    local grant, fault = engine:as_grant("select on t to x; --", first.principal)
    assert.is_nil(grant)
    assert.matches("select on t to x", fault:lower(), 1, true)
  end)
end

local function costs(site)
  it("asks no more about many views than about two", function()
    local engine, source = prepare(site)
    local function cost(from, to)
      for i = from, to do
        local comments = { { name = site:fold("id"), comment = "the key" } }
        site:publish(site:find("a_published.shown.v" .. i), source, { column_comments = comments })
      end
      local found, objects, counts = {}, {}, {}
      counts.list = site:count_queries(function()
        for i, listed in ipairs(engine:list(site:object("a_published"), { site:schema("shown") }).objects) do
          objects[i] = site:object("a_published", listed.schema, listed.name)
          found[i] = { object = objects[i], listed = listed }
        end
      end)
      counts.comments = site:count_queries(engine.add_columns, engine, found, false)
      counts.columns = site:count_queries(engine.add_columns, engine, found, true)
      counts.protections = site:count_queries(engine.add_protections, engine, found)
      counts.grants = engine.facts.has_grants
          and site:count_queries(engine.list_grants, engine, objects, objects[1].catalog)
        or nil
      assert.same({ to, true }, { #found, counts.list > 0 })
      for _, name in ipairs(site.harness.asked_of_each or {}) do
        counts[name] = counts[name] - to
      end
      return counts
    end
    assert.same(cost(1, 2), cost(3, 5))
  end)
end

Site.on_every_engine("a view's shape", shapes, { runs_live = true })
Site.on_every_engine("a view's grants", grants, { needs_grants = true, runs_live = true })
Site.on_every_engine("the cost of views", costs, { prefers_grants = true, runs_live = true })
