local dialects = require("vlroute.model.dialects")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local function parts(text, dialect)
  local key, reason = resolver.parse(text, dialects.get(dialect).syntax)
  return key and { resolver.split(key) } or reason
end

describe("the resolver", function()
  it("folds a name's parts as the dialect does", function()
    assert.same({ "db", "sales", "Order Lines" }, parts('DB . Sales."Order Lines"', "postgres"))
    assert.same({ nil, "sales", "order lines" }, parts('Sales."Order Lines"', "duckdb"))
    assert.same({ nil, "GRÖSSE", "a.b" }, parts('größe."a.b"', "snowflake"))
    assert.same({ "my-project", "Sales", "t" }, parts("my-project.`Sales.t`", "bigquery"))
    assert.same({ nil, nil, "a]b" }, parts("[A]]b]", "tsql"))
  end)

  it("says what is wrong with a name", function()
    assert.equal("it is empty", parts(" ", "duckdb"))
    assert.equal("it has more than three parts", parts("a.b.c.d", "duckdb"))
    assert.equal("a part of it is empty", parts('a.""', "duckdb"))
    assert.equal("it holds a control character", parts('"a\31b"', "duckdb"))
    assert.equal("a quote is never closed", parts('a."b', "duckdb"))
    for _, text in ipairs({ "a.", "a..b", "a b", "a-b", "a;" }) do
      assert.matches("up to three identifiers", parts(text, "duckdb"))
    end
  end)

  it("makes keys that are equal just when an engine takes two names for one", function()
    assert.equal(resolver.key("É", "S", "T", "lower"), resolver.key("é", "s", "t"))
    assert.not_equal(resolver.key("É", "s", "t", "lower_ascii"), resolver.key("é", "s", "t"))
    assert.not_equal(resolver.key("a", nil, "b"), resolver.key(nil, "a", "b"))
  end)

  it("names a versioned table by its data hash", function()
    local schema, name = resolver.table_name("sales", "orders", "one")
    assert.equal("vlroute__sales", schema)
    assert.matches("^sales__orders__" .. ("%d"):rep(12) .. "$", name)
    assert.not_equal(name, select(2, resolver.table_name("sales", "orders", "two")))
    assert.equal("vlroute__default", (resolver.table_name(nil, "orders", "one")))
  end)

  it("sanitises an environment's name, and adds it as a suffix", function()
    assert.equal("feature_zoë_1", resolver.environment("Feature/Zoë-1"))
    local view = { schema = "sales", name = "orders" }
    resolver.name_views({ view }, { { suffixed = "schema", syntax = dialects.get("snowflake").syntax } }, "dev")
    assert.equal("sales__DEV", view.schema)
  end)

  it("hashes no two lists of parts alike", function()
    local hashes = {
      resolver.hash("ab"),
      resolver.hash("a", "b"),
      resolver.hash("a", "", "b"),
      resolver.hash({ "a" }, "b"),
      resolver.hash({ "a", "b" }),
      resolver.hash({}, { "a", "b" }),
    }
    assert.same({}, resolver.collisions(hashes))
    assert.equal(resolver.hash("a", "", "b"), resolver.hash("a", nil, "b"))
  end)

  it("gives the hashes that stored records and tables' names already have", function()
    assert.equal("3cb2ff1eb5f5527f57df6f63f5a7c456", resolver.hash("vlroute", { "a" }))
    assert.equal("s__t__976678670080", select(2, resolver.table_name("s", "t", "vlroute")))
  end)

  it("pairs each repeated key with its first use", function()
    assert.same({ { 1, 3 }, { 2, 4 }, { 1, 5 } }, resolver.collisions({ "a", "b", "a", "b", "a", "c" }))
  end)

  it("compares each relation as its engine does", function()
    local names = { { schema = "s", name = "t" }, { schema = "S", name = "T" }, { schema = "S", name = "T" } }
    assert.same({ { 1, 3 } }, resolver.collisions(names, { "lower", "keep", "lower" }))
  end)

  describe("on a set of models", function()
    local function linked(parents_by_id, ...)
      local by_id = {}
      for id, parents in pairs(parents_by_id) do
        by_id[id] = setmetatable({ id = id }, { __index = { parents = parents, built_by = "vlroute", digest = "q" } })
      end
      return tables.map({ ... }, function(id)
        return by_id[id]
      end), by_id
    end

    local function ids(models)
      return models and table.concat(tables.map(models, function(model)
        return model.id
      end))
    end

    it("puts parents first, and passes over a model that reads itself or what is no model", function()
      local order, cycle = resolver.sort(linked({ a = { "c", false, "x" }, b = { "b" }, c = {} }, "a", "b", "c"))
      assert.same({ "cab" }, { ids(order), ids(cycle) })
    end)

    it("gives a cycle without what only leads to it", function()
      local graph = { a = { "b" }, b = { "c" }, c = { "d" }, d = { "b" } }
      local order, cycle = resolver.sort(linked(graph, "a", "b", "c", "d"))
      assert.same({ "dcba", "bcd" }, { ids(order), ids(cycle) })
    end)

    it("hashes what vlroute builds by its parents and edition, and another owner's by its table", function()
      local order, by_id = linked({ a = {}, b = { "a", false, "b" }, c = {} }, "a", "b", "c")
      by_id.b.edition, by_id.c.built_by, by_id.c.table = 2, "dbt", { schema = "s", name = "t" }
      resolver.hash_models(order, by_id)
      local first, key = resolver.hash("a", "q", nil, {}), resolver.key(nil, "s", "t")
      assert.equal(first, by_id.a.data_hash)
      assert.equal(resolver.hash(resolver.hash("b", "q", nil, { first, "", "" }), "2"), by_id.b.data_hash)
      assert.equal(resolver.hash(key, key, "q"), by_id.c.data_hash)
    end)

    it("adds an environment's suffix to the part of a view's name that its rule says", function()
      local function named(view, suffixed, dialect)
        resolver.name_views(
          { view },
          { { suffixed = suffixed, syntax = dialect and dialects.get(dialect).syntax } },
          "dev"
        )
        return { view.catalog, view.schema, view.name }
      end
      assert.same({ nil, "DEFAULT", "t" }, named({ name = "t" }, nil, "snowflake"))
      assert.same({ nil, "s", "t__DEV" }, named({ schema = "s", name = "t" }, "name", "snowflake"))
      assert.same({ nil, "s__dev", "t" }, named({ schema = "s", name = "t" }, "catalog"))
      assert.same({ "C__DEV", "s", "t" }, named({ catalog = "c", schema = "s", name = "t" }, "catalog", "snowflake"))
      assert.same(
        { "c-1__dev", "s", "t" },
        named({ catalog = "c-1", schema = "s", name = "t" }, "catalog", "snowflake")
      )
    end)
  end)
end)
