-- No store and no environment harms the readers of another, on every engine.
local Site = require("spec.engines.site")
local json = require("vlroute.native.json")
local marks = require("vlroute.model.marks")
local model = require("spec.support.projects").model

local LATER = { VLROUTE_NOW = "2030-01-16T00:00:00Z" }

local function other_readers(site)
  local box = site.box

  local function apply(arguments)
    return box:ok("apply --yes -p a " .. (arguments or ""))
  end

  local function janitor(arguments)
    local result = box:run("janitor --yes -p a --format json " .. (arguments or ""), LATER)
    local ops = {}
    for _, action in ipairs(json.decode(result.out).actions or {}) do
      ops[action.op] = (ops[action.op] or 0) + 1
    end
    return ops, result
  end

  -- A table that vlroute does not build, with one row.
  local function set_source(name, value)
    local engine, source = site:engine(), site:find("a_physical.raw." .. name)
    local schema = site:object("a_physical", source.schema)
    site:run(schema, engine:create_schema(schema))
    site:run(source, engine:drop(source, "table"))
    if value then
      site:run(
        source,
        engine:build({ table = source, type = "table", query = "SELECT " .. value .. " AS v", comment = "raw" })
      )
    end
  end

  local function set_query(value)
    site:write({ ["a/models/m.sql"] = model("<s>.m", ("SELECT v + %d AS v FROM <raw>.source"):format(value)) })
  end

  local function table_of(name, arguments)
    for _, route in ipairs(box:json("show " .. (arguments or "")).routes) do
      if route.model.name:lower() == name then
        return site:object("a_physical", route.table.schema, route.table.name)
      end
    end
  end

  local function rows(schema)
    return site:rows("a_published." .. schema .. ".m")[1] .. " " .. site:rows("a_published." .. schema .. ".n")[1]
  end

  before_each(function()
    box.env.VLROUTE_NOW = "2030-01-01T00:00:00Z"
    site:configure("a", "a_published")
    set_source("source", 1)
    set_query(0)
    site:write({ ["a/models/n.sql"] = model("<s>.n", "SELECT v + 100 AS v FROM <s>.m", "kind VIEW") })
    apply()
  end)

  it("S16: a laptop's janitor leaves to prod the tables that prod has come to read, and prod's drops them", function()
    set_query(10)
    apply("dev --state laptop")
    apply()
    if not site.harness.has_one_catalog then -- where the laptop cannot see prod's views, the marks alone tell
      site:configure("a", "spare")
      apply()
      site:configure("a", "a_published")
    end
    local ops, result = janitor("--state laptop")
    assert.same({ 0, 1 }, { result.status, ops.leave_table })
    assert.is_nil(ops.drop_table)
    assert.same({ "111" }, site:rows((site.harness.has_one_catalog and "a_published" or "spare") .. ".s.n"))
    assert.same({}, (janitor("--state laptop")))

    set_query(20)
    apply()
    janitor()
    janitor("--state laptop")
    janitor()
    assert.equal(2, #site:contents().built)
    assert.equal("21 121", rows("s"))
  end)

  it("S16: so it does where prod's store has put no mark on them", function()
    set_query(10)
    apply("dev --state laptop")
    local built = { table_of("m", "dev --state laptop"), table_of("n", "dev --state laptop") }
    local before = { site:listed(built[1]), site:listed(built[2]) }
    apply()
    for i, listed in ipairs(before) do
      site:run(built[i], site:engine():comment(built[i], listed.type, listed.comment))
    end
    assert.equal(0, select(2, janitor("--state laptop")).status)
    assert.equal("11 111", rows("s"))
    assert.equal(box:json("state export").id, marks.read(site:listed(built[2]).comment).store)
  end)

  it("S17: a restored store's janitor keeps the tables that prod reads, and says that the store is behind", function()
    set_query(10)
    apply()
    box:shell("cp -r .vlroute copy")
    box:ok("rollback --yes -p a")
    box:shell("rm -r .vlroute && mv copy .vlroute")
    local ops, result = janitor()
    assert.same({ {}, 1 }, { ops, result.status })
    assert.matches("the store is behind", result.err)
    assert.equal("1 101", rows("s"))

    if not site.harness.is_live then -- where it would take over every other store's views in the catalog
      box:ok("state adopt --yes -p a")
      assert.equal(2, janitor().drop_table)
      assert.equal("1 101", rows("s"))
    end
  end)

  for name, state in pairs({ ["the same store"] = "", ["an empty store"] = " --state laptop" }) do
    it("S18: a rebuild in dev, from " .. name .. ", leaves prod's rows, and one in prod leaves dev's", function()
      set_source("source", 2)
      apply("dev --rebuild " .. site.prefix .. "s.m" .. state)
      assert.same({ "1 101", "2 102" }, { rows("s"), rows("s__dev") })
      assert.same({}, site:actions("apply dev --yes -p a" .. state))
      assert.same({}, site:actions("apply --yes -p a"))

      apply("qa --include-unmodified" .. state)
      set_source("source", 3)
      apply("--rebuild " .. site.prefix .. "s.m")
      assert.same({ "3 103", "2 102", "1 101" }, { rows("s"), rows("s__dev"), rows("s__qa") })
      assert.same({}, site:actions("apply --yes -p a"))
    end)
  end

  it("S19: a rebuild that fails half way says what it did, and a plain apply finishes it", function()
    set_source("extra", 1000)
    site:write({
      ["a/models/n.sql"] = model("<s>.n", "SELECT m.v + e.v AS v FROM <s>.m AS m CROSS JOIN <raw>.extra AS e"),
    })
    apply()
    set_source("source", 2)
    set_source("extra", nil)
    local err = box:fails("apply --yes -p a --rebuild " .. site.prefix .. "s.m", "half done"):lower()
    assert.matches("s%.m was rebuilt", err)
    assert.matches("s%.n is still to be rebuilt", err)
    assert.not_matches("nothing was published", err)
    assert.same({ "2 1001", "unfinished" }, { rows("s"), box:json("show").status })

    set_source("extra", 1000)
    assert.same(site:paths({ "build a_physical.s.n" }), { site:actions("apply --yes -p a")[1] })
    assert.same({ "2 1002", "active" }, { rows("s"), box:json("show").status })
    assert.same({}, site:actions("apply --yes -p a"))
  end)

  it("neither drops nor overwrites a table that a view made by hand reads", function()
    local engine, view = site:engine(), site:find("a_published.s.by_hand")
    site:run(
      view,
      engine:publish({ view = view, source = table_of("m"), comment = "mine" }),
      { reads = { table_of("m") } }
    )
    set_source("source", 2)
    apply("--rebuild " .. site.prefix .. "s.m")
    assert.same({ "2 102", "1" }, { rows("s"), site:rows(view)[1] })
    assert.matches("by_hand reads it", select(2, janitor()).err:lower())
    assert.same({ "1" }, site:rows(view))
  end)

  it("neither drops nor overwrites a table that has lost its mark", function()
    local built = table_of("m")
    site:run(built, site:engine():comment(built, "table", "ours now"))
    set_source("source", 2)
    apply("--rebuild " .. site.prefix .. "s.m")
    assert.matches("is left alone", select(2, janitor()).err)
    assert.same({ "2 102", "1" }, { rows("s"), site:rows(built)[1] })
  end)
end

Site.on_every_engine("other readers", other_readers, { runs_live = true })
