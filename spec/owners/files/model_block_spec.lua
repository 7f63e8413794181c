-- The expected names are those that SQLMesh 0.231.1 gives.
local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

describe("a MODEL block", function()
  local box = Sandbox.each()

  local VARIABLES =
    { word = "Abc", dotted = "c.d", digit = "1a", accent = "Éa", empty = "", n = 3, yes = true, no = false }

  -- `text` is a block's properties, or else a whole file.
  local function write(text, dialect, settings)
    local config = {
      gateways = { one = { connection = { type = "duckdb", database = "wh.duckdb" } } },
      model_defaults = { dialect = dialect or "duckdb" },
      variables = VARIABLES,
    }
    return box:write({
      ["config.yaml"] = json.encode(tables.merge(config, settings)),
      ["models/m.sql"] = text:find("SELECT") and text or ("MODEL (%s);\nSELECT 1"):format(text),
    })
  end

  local function shown(relation)
    return table.concat(
      tables.map({ "catalog", "schema", "name" }, function(part)
        return type(relation[part]) == "string" and relation[part] or nil
      end),
      "|"
    )
  end

  local function routes(arguments)
    local lines = tables.map(box:json(arguments or "routes").routes, function(route)
      return shown(arguments and route.view or route.model) .. (route.kind == "VIEW" and "" or " " .. route.kind)
    end)
    table.sort(lines)
    return table.concat(lines, ", ")
  end

  local function gives(title, cases)
    describe(title, function()
      for _, case in ipairs(cases) do
        it(("%s in %s gives %q"):format(case[1], case[3] or "duckdb", case[2]), function()
          write(case[1], case[3])
          assert.equal(case[2], routes())
        end)
      end
    end)
  end

  gives("in any layout", {
    { ", name a.b,", "wh|a|b" },
    { "name a.b, kind VIEW, name c.d, KIND FULL", "wh|c|d FULL" },
    { "\"NAME\" a.b, 'kind' FULL", "wh|a|b FULL" },
    { "name a.b, kind: full", "wh|a|b FULL" },
    { "name a.b, gateway ''", "wh|a|b" },
    { "name a.b, {# it's #} kind\u{2003}FULL", "wh|a|b FULL" },
    { "{# note #}; MODEL\u{3000}(name a.b); SELECT 1", "wh|a|b" },
    { "name a.b, /* a /* b */ it's */ kind FULL", "wh|a|b FULL", "hive" },
    { "name a.b, /* s3://c/*.csv */ kind FULL", "wh|a|b FULL", "athena" },
  })

  gives("in any dialect", {
    { "name A.\"B\", dialect ''", "wh|a|B" },
    { 'name A."B"', "wh|a|B", "" },
    { "name [a].b", "WH|a|B", "exasol" },
    { "name [A].B", "wh|A|b", "tableau" },
    { "name A.b // it's\n", "wh|a|b", "dremio" },
    { 'name "A".B', "wh|A|b", "athena" },
    { 'name "A".B', "wh|a|b", "dune" },
    { "name Été", "été", "bigquery" },
    { "name A.B", "wh|A|B", "bigquery, normalization_strategy=case_insensitive" },
    { "name a.b, enabled @{yes}", "", "tsql" },
    { "name a.b#c", "WH|A|B#C", "oracle" },
    { "`name` `A`.b, DIALECT /* c */ 'singlestore'", "wh|A|b" },
    { "name A.b, owner 'a\\'b', dialect snowflake, description 'a\\'b'", "WH|A|B" },
    { "name A.b, dialect snowflake", "wh|A|b", "snowflake, normalization_strategy=case_sensitive" },
    { "name A.b, dialect risingwave", "WH|A|B", "postgres, normalization_strategy=uppercase" },
    { "name A.b, dialect duckdb", "wh|a|b", "postgres, normalization_strategy=uppercase" },
  })

  gives("with variables in its name", {
    { "name @{dotted}.x_@{dotted}", "wh|c.d|x_c.d" },
    { "name @{empty}.a.b", "wh|a|b" },
    { "name @{digit}.@{accent}", "WH|1a|Éa", "snowflake" },
    { "name @word.@{word}", "wh|Abc|abc", "postgres" },
    { "name @VAR('word').b", "wh|Abc|b", "postgres" },
    { "name @word_@n.@word@{n}", "wh|word_3|word3" },
    { 'name "x@@word"."@@@word"', "wh|x@word|@abc" },
    { "name @EVAL(@word).b, kind @EVAL('FULL')", "wh|abc|b FULL" },
    { "name 'A'.b", "wh|A|b", "postgres" },
    { "name a.x_@{yes}", "wh|a|x_TRUE", "mysql" },
    { 'name @{v}.b, blueprints ((v := "X"), (v := c.Y))', "wh|c.Y|b, wh|x|b", "postgres" },
  })

  gives("with a variable where SQLMesh takes none", { { "name @word.@word", "WH|ABC|ABC", "snowflake" } })

  gives("with blueprints", {
    { "name @{v}.b, blueprints ((v = x), (v = y))", "wh|x|b, wh|y|b" },
    { "name a.b, blueprints ()", "" },
    { "name @{v}.b, blueprints @EACH(@word, x -> (v := in_@x))", "wh|in_abc|b" },
    { "name @{v}.b, blueprints @EACH(p, q, (x) -> (v := @x))", "wh|p|b, wh|q|b" },
    { "name @{v}.@{w}, blueprints @EACH([(p, q), (r, s)], (x, y) -> (v := @x, w := @y))", "wh|p|q, wh|r|s" },
    { "name @{v}.b, blueprints @IF(@no, (v := x), ((v := y), (v := z)))", "wh|y|b, wh|z|b" },
    { "name a.b, enabled @VAR('no'), blueprints (no := true)", "" },
    { "name a.b, enabled @BLUEPRINT_VAR('yes', false)", "" },
  })

  for expected, values in pairs({
    ["wh|a|b"] = {
      ": true",
      "'yes'",
      "on",
      "((1))",
      "(1 = 1.0)",
      "(NOT @no AND (@n > -1 OR false))",
      "@IF(@n * 2 = 6, 1, 0)",
      "((@n + 1) * 2 > -7.5 AND @VAR('x') IS NULL)",
      "(@word IN ('x') OR @word IS NOT NULL)",
      "(NOT (@no AND @n IN (3)))",
      "@IF(@AND(@yes, NULL, @OR(@no, @n > 1)), TRUE, FALSE)",
      "(NOT @OR(@yes, @yes))",
      "@EVAL(@word IN ('Abc'))",
      "@EVAL(@n - 2)",
    },
    [""] = {
      "@EVAL(@n)",
      "(@AND(@yes OR @yes, @no))",
      "(@no AND @n IN (3))",
      "(false)",
      "(\n0 = 1\n)",
      "NULL",
      "2",
      "@word",
      "(@gateway <> 'one')",
      "@IF(@VAR('x') IS NULL, 0, 1)",
    },
  }) do
    gives(
      "with a value for enabled",
      tables.map(values, function(value)
        return { "name a.b, enabled " .. value, expected }
      end)
    )
  end

  it("is disabled, with a warning, by a condition that SQLMesh leaves open", function()
    for _, value in ipairs({ "(@yes = TRUE)", "(@word IN ('Abc', 'x'))", "(@yes AND @n NOT IN (1))" }) do
      local result = write("name a.b,\nenabled " .. value):run("routes")
      assert.matches("warning: models/m.sql:2: this model is disabled", result.err, 1, true)
      assert.equal("", routes())
    end
  end)

  it("is refused where vlroute cannot tell whether SQLMesh simplifies enabled", function()
    for _, case in ipairs({ { "(NOT 0)" }, { "(0.1 + 0.2 = 0.3)" }, { "(@yes AND)" }, { "(@yes = TRUE)", "tsql" } }) do
      write("name a.b,\nenabled " .. case[1], case[2]):fails("routes", "models/m.sql:2", "cannot tell", "@IF(condition")
    end
  end)

  it("is refused with an empty schema, or with one that BigQuery keeps for itself", function()
    write("name a..b"):fails("routes", "models/m.sql:1", "write the schema between")
    write("name d.Information_Schema.t", "bigquery"):fails("routes", "models/m.sql:1", "another schema")
    write("name information_schema.t", "postgres")
    assert.equal("wh|information_schema|t", routes())
  end)

  it("is refused in Python where SQLMesh takes the start of its name for a Snowflake stage", function()
    local function define(arguments)
      return write("name a.b, enabled false", "snowflake"):write({
        ["models/p.py"] = ("@model(%s)\ndef execute(context): pass"):format(arguments),
      })
    end
    for _, name in ipairs({ '"@word.b"', '"@n.b"', [["@VAR('word').b"]] }) do
      define(name):fails("routes", "models/p.py:1", "for a stage", "@{schema}")
    end
    define('"@{word}.b"')
    assert.equal("WH|ABC|B FULL", routes())
    define('"@v.b", blueprints="@EACH([p], x -> (v := @x))"')
    assert.equal("WH|P|B FULL", routes())
  end)

  it("is refused with a colon after name, which costs the name its schema in SQLMesh", function()
    write("name: a.b"):fails("routes", "models/m.sql:1", "take out the colon")
  end)

  it("takes a default enabled from the config's variables, not the blueprint's", function()
    write("name a.b, blueprints (no := true)", nil, { model_defaults = { dialect = "duckdb", enabled = "@no" } })
    assert.equal("", routes())
  end)

  it("cannot show a secret that a blueprint's variable hides", function()
    write("name @VAR('password').b, blueprints (password := a)", nil, { variables = { password = "hunter2hunter2" } })
    assert.not_matches("hunter2", box:fails("routes", "holds a secret"))
  end)

  for _, arguments in ipairs({ "routes dev", "routes dev --from-files" }) do
    describe("in " .. arguments, function()
      before_each(function()
        box:write({ ["vlroute.yaml"] = arguments:find("files") and "tables: {owner: sqlmesh}" or "" })
      end)

      it("gets a suffix in the case that the project gives its dialect", function()
        write("name a.b", "duckdb, normalization_strategy=uppercase")
        assert.equal("WH|A__DEV|B", routes(arguments))
      end)

      it("gets a mapped catalog folded for the project's dialect, then the engine's", function()
        for type, expected in pairs({ bigquery = "pub|A__dev|B", fabric = "PUB|A__dev|B" }) do
          write("name a.b", "snowflake", {
            gateways = { one = { connection = { type = type, project = "wh", database = "wh" } } },
            environment_catalog_mapping = { dev = "Pub" },
          })
          assert.equal(expected, routes(arguments))
        end
      end)
    end)
  end
end)
