local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

-- Each query must give its expected value through its published view, as a table and as a view.
local CASES = {
  plain = { "SELECT v FROM s.m", "1" },
  qualified_columns = { "SELECT s.m.v + store.s.m.v + m.v AS v FROM s.m", "3" },
  star = { "SELECT s.m.* FROM store.s.m", "1" },
  same_name_twice = { "SELECT s.m.v + t.m.v AS v FROM s.m, t.m", "3" },
  aliases = { 'SELECT a.v + "B".v + c.v AS v FROM s.m a JOIN "S"."M" AS "B" USING (v), c: t.m', "4" },
  cte_of_a_models_name = { "WITH m AS (SELECT v + 5 AS v FROM s.m) SELECT v FROM m", "6" },
  string_and_comment = { "SELECT 'FROM s.m' AS v /* FROM s.gone */ FROM s.m -- FROM s.gone", "FROM s.m" },
  subqueries = { "SELECT (SELECT v FROM t.m) AS v FROM (s.m CROSS JOIN (FROM s.m) x) WHERE 1 IN (FROM s.m)", "2" },
  from_as_an_argument = {
    "SELECT EXTRACT(year FROM s.m) AS v FROM (SELECT DATE '2030-01-01' AS m) s WHERE '1' IS DISTINCT FROM s.m::TEXT",
    "2030",
  },
  union = { "SELECT SUM(v) AS v FROM (FROM s.m UNION ALL FROM t.m)", "3" },
  embedded = { "SELECT inner_one.v + e.v AS v FROM s.inner_one, s.inner_one e", "22" },
  external = { "SELECT v FROM raw.source", "9" },
  variables = { "SELECT @text || '@text' || @VAR('none', 'x') || (5-@negative) AS v FROM @{schema}.m", "it's@textx7" },
  jinja_wrapper = { "JINJA_QUERY_BEGIN;\nSELECT v FROM s.m;\nJINJA_END;", "1" },
  system_schema = { "SELECT COUNT(*) > 0 AS v FROM information_schema.tables", "true" },
}

describe("a built query", function()
  local box

  lazy_setup(function()
    box = Sandbox.new():write(projects.single("pub", "variables: {text: it's, negative: -2, schema: s}")):write({
      ["models/t.sql"] = projects.model("t.m", "SELECT 2 AS v"),
      ["models/e.sql"] = projects.model("s.inner_one", "SELECT v + 10 AS v FROM s.m", "kind EMBEDDED"),
      ["models/typed.sql"] = projects.model(
        "s.typed",
        "SELECT 1 AS b, '2' AS a",
        "kind FULL, columns (a INT, b DECIMAL(4, 1))"
      ),
    })
    for name, case in pairs(CASES) do
      for _, kind in ipairs({ "full", "view" }) do
        box:write({
          [("models/%s/%s.sql"):format(kind, name)] = projects.model(
            ("as_%s.%s_"):format(kind, name),
            case[1],
            "kind " .. kind
          ),
        })
      end
    end
    box:sql("CREATE SCHEMA store.raw; CREATE TABLE store.raw.source AS SELECT 9 AS v", "store.duckdb")
    box:ok("apply --yes")
  end)

  lazy_teardown(function()
    box:remove()
  end)

  for name, case in pairs(CASES) do
    it("reads the right tables: " .. name:gsub("_", " "), function()
      assert.same(
        { { case[2], case[2] } },
        box:sql(("SELECT (FROM pub.as_full.%s_), (FROM pub.as_view.%s_)"):format(name, name))
      )
    end)
  end

  it("has the columns that its model declares", function()
    assert.same({ { "INTEGER", "1.0" } }, box:sql("SELECT typeof(#1), #2 FROM pub.s.typed"))
  end)
end)
