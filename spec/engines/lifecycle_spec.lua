-- Two projects share one environment, each with its own physical and published catalog, on every engine.
local Site = require("spec.engines.site")
local tables = require("vlroute.base.tables")

local BOTH = " -p a -p b"
local DESCRIPTION = [[Orders that were "paid"; a\b `c`]]
local VIEWS = { "a_published.sales.orders", "a_published.sales.raw", "b_published.finance.revenue" }

local function write_projects(site)
  site:configure("a", "a_published")
  site:configure("b", "b_published")
  site:write({
    ["a/seeds/raw.csv"] = "id,region,amount,status\n1,north,120,paid\n2,north,80,paid\n3,south,45,paid\n4,south,9,void\n",
    ["a/models/raw.sql"] = "MODEL (name <sales>.raw, kind SEED (path '../seeds/raw.csv'));\n",
    ["a/models/orders.sql"] = ([[
MODEL (name <sales>.orders, kind FULL, description %s);
SELECT id, region, amount FROM <sales>.raw WHERE status = 'paid'
]]):format(site:engine():literal(DESCRIPTION)),
    ["b/models/revenue.sql"] = ([[
MODEL (name <finance>.revenue, kind VIEW);
SELECT region, SUM(amount) AS revenue FROM %s.<sales>.orders GROUP BY region
]]):format(site:engine():quote(site:object("a_physical").catalog)),
  })
end

local function lifecycle(site)
  local box, can_move = site.box, not site.harness.has_one_catalog

  local function apply(arguments, expected)
    assert.same(site:paths(expected), site:actions("apply --yes " .. arguments))
  end

  local function drift()
    return tables.keys(tables.set(tables.map(box:json("drift" .. BOTH).drift, function(found)
      return found.status .. " " .. found.relation.name:lower()
    end)))
  end

  before_each(function()
    write_projects(site)
    apply(BOTH, {
      "build a_physical.sales.raw",
      "build a_physical.sales.orders",
      "build b_physical.finance.revenue",
      "publish a_published.sales.raw",
      "publish a_published.sales.orders",
      "publish b_published.finance.revenue",
    })
  end)

  it("keeps tables in the physical catalogs, and serves rows and descriptions from the published ones", function()
    local contents = site:contents()
    assert.same(site:paths(VIEWS), contents.views)
    assert.same(
      site:paths({
        "a_physical.vlroute__sales.sales__orders",
        "a_physical.vlroute__sales.sales__raw",
        "b_physical.vlroute__finance.finance__revenue",
      }),
      tables.map(contents.built, function(path)
        return path:match("^(.*)__%d+$")
      end)
    )
    assert.same({ "north 200", "south 45" }, site:rows("b_published.finance.revenue"))
    assert.equal("4 south 9 void", site:rows("a_published.sales.raw")[4])
    assert.equal(DESCRIPTION, site:listed("a_published.sales.orders").comment:match("^[^\n]*"))
    apply(BOTH, {})
  end)

  it("changes one project alone, and leaves the other as it is", function()
    assert.same({}, site:actions("plan -p a"))
    box:edit("b/models/revenue.sql", "SUM(amount)", "MAX(amount)")
    apply("-p b", { "build b_physical.finance.revenue", "publish b_published.finance.revenue" })
    assert.same({ "north 120", "south 45" }, site:rows("b_published.finance.revenue"))
    assert.same(site:paths(VIEWS), site:contents().views)
  end)

  it("rebuilds what follows from a changed query or seed, and the janitor drops the old tables", function()
    box:edit("a/models/orders.sql", "id, region, amount", "region, amount * 2 AS amount, status")
    box:edit("a/seeds/raw.csv", "9,void", "5,paid")
    box:ok("apply --yes" .. BOTH)
    assert.same({ "north 400", "south 100" }, site:rows("b_published.finance.revenue"))
    assert.equal(6, #site:contents().built)
    box:ok("janitor --ignore-ttl --yes" .. BOTH)
    assert.equal(3, #site:contents().built)
    assert.same(
      { "north 160 paid", "north 240 paid", "south 10 paid", "south 90 paid" },
      site:rows("a_published.sales.orders")
    )
  end)

  it("publishes nothing of an apply whose query fails, and the corrected one goes through", function()
    box:edit("a/models/orders.sql", "region, amount", "region, amont")
    box:fails("apply --yes" .. BOTH, "orders.sql", "could not be built")
    assert.same({ "north 200", "south 45" }, site:rows("b_published.finance.revenue"))
    box:edit("a/models/orders.sql", "amont", "amount + 1 AS amount")
    box:ok("apply --yes" .. BOTH)
    assert.same({ "north 202", "south 46" }, site:rows("b_published.finance.revenue"))
  end)

  if can_move then
    it("moves views to a new route without building, and demotes the old names", function()
      local built = site:contents().built
      site:configure("a", "spare")
      apply("-p a", {
        "publish spare.sales.raw",
        "publish spare.sales.orders",
        "demote a_published.sales.raw",
        "demote a_published.sales.orders",
      })
      local contents = site:contents()
      assert.same(
        site:paths({ "spare.sales.orders", "spare.sales.raw", "b_published.finance.revenue" }),
        contents.views
      )
      assert.same(built, contents.built)
      assert.same({ "1 north 120", "2 north 80", "3 south 45" }, site:rows("spare.sales.orders"))
    end)
  end

  it("gives a development environment what differs, and removes it by its stored names", function()
    local before = site:contents()
    box:edit("a/models/orders.sql", "'paid'\n", "'void'\n")
    box:ok("apply dev --yes" .. BOTH)
    local added = { "a_published.sales__dev.orders", "b_published.finance__dev.revenue" }
    assert.same(site:paths(tables.extend(added, VIEWS)), site:contents().views)
    assert.same({ "south 9" }, site:rows("b_published.finance__dev.revenue"))
    assert.same({ "north 200", "south 45" }, site:rows("b_published.finance.revenue"))

    site:configure("a", "spare")
    box:ok("invalidate dev --yes" .. BOTH)
    box:ok("janitor --ignore-ttl --yes" .. BOTH)
    assert.same(before, site:contents())
  end)

  it("finds a view that was dropped or a stranger in its place, and repairs only what is its own", function()
    local engine, view = site:engine(), site:find("b_published.finance.revenue")
    assert.same({}, drift())
    site:run(view, engine:drop(view, "view"))
    assert.same({ "missing revenue" }, drift())
    apply(BOTH, { "publish b_published.finance.revenue" })
    assert.same({ "north 200", "south 45" }, site:rows(view))

    site:run(
      view,
      tables.extend(engine:drop(view, "view"), { "CREATE VIEW " .. engine:name(view) .. " AS SELECT 7 AS n" })
    )
    assert.same({ "unmarked revenue" }, drift())
    box:edit("b/models/revenue.sql", "SUM(amount)", "MAX(amount)")
    box:fails("apply --yes" .. BOTH, "did not make")
    assert.same({ "7" }, site:rows(view))
  end)

  it("keeps awkward characters in names as names", function()
    local engine, odd = site:engine(), site.harness.odd
    local schema, name, column =
      site.prefix .. "s" .. (site.harness.odd_in_schema or odd) .. "s", "t" .. odd .. "t", "c" .. odd .. "c"
    local full_name = engine:quote(schema) .. "." .. engine:quote(name)
    site:write({
      ["b/models/odd.sql"] = ("MODEL (name %s, kind FULL);\nSELECT 5 AS %s"):format(full_name, engine:quote(column)),
      ["b/models/reader.sql"] = ("MODEL (name <finance>.reader, kind VIEW);\nSELECT %s + 1 AS n FROM %s"):format(
        engine:quote(column),
        full_name
      ),
    })
    box:ok("apply --yes" .. BOTH)
    local view = site:object("b_published", schema, name)
    assert.same({ "5" }, site:rows(view))
    assert.same({ "6" }, site:rows("b_published.finance.reader"))
    assert.same({}, drift())

    box:write({ ["b/models/odd.sql"] = false, ["b/models/reader.sql"] = false })
    box:ok("apply --yes --allow-removals" .. BOTH)
    box:ok("janitor --ignore-ttl --yes" .. BOTH)
    local contents = site:contents()
    assert.same({ site:paths(VIEWS), 3 }, { contents.views, #contents.built })
  end)
end

Site.on_every_engine("two projects", lifecycle, { runs_live = true })
