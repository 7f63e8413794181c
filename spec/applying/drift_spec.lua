local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")

describe("drift", function()
  local box = Sandbox.each()

  local function drift()
    return tables.map(box:json("drift").drift, function(found)
      return found.status .. " " .. Sandbox.name(found.relation)
    end)
  end
  local function replace(query, edit)
    local comment = box:column("SELECT comment FROM duckdb_views() WHERE view_name = 'm'")[1]
    box:sql(
      ("CREATE OR REPLACE VIEW pub.s.m AS %s; COMMENT ON VIEW pub.s.m IS '%s'"):format(
        query,
        edit and edit(comment) or comment
      )
    )
  end

  before_each(function()
    box:write(projects.single("pub")):ok("apply --yes")
  end)

  for _, case in ipairs({
    {
      "missing",
      "dropped",
      function()
        box:sql("DROP VIEW pub.s.m")
      end,
    },
    {
      "missing",
      "deleted with its file",
      function()
        box:write({ ["pub.duckdb"] = false })
      end,
    },
    {
      "repointed",
      "given another query",
      function()
        replace("SELECT 5")
      end,
    },
    {
      "repointed",
      "given a filter",
      function()
        replace(("FROM %s WHERE false"):format(box:tables()[1]))
      end,
    },
    {
      "broken",
      "left without its table",
      function()
        box:sql("DROP TABLE " .. box:tables()[1])
      end,
    },
  }) do
    it(("reports a view that was %s as %s, and the next apply repairs it"):format(case[2], case[1]), function()
      box:ok("drift --exit-code")
      case[3]()
      assert.same({ case[1] .. " pub.s.m" }, drift())
      assert.equal(3, box:run("drift --exit-code").status)
      box:ok("apply --yes")
      assert.same({}, drift())
      assert.same({ "1" }, box:column("FROM pub.s.m"))
    end)
  end

  it("reports a view with another store's mark, which an apply leaves alone", function()
    replace("SELECT 5", function(comment)
      return (comment:gsub("vlroute:%x+", "vlroute:other"))
    end)
    assert.same({ "foreign pub.s.m" }, drift())
    assert.matches("left alone", box:ok("apply --yes").err)
    assert.same({ "5" }, box:column("FROM pub.s.m"))
  end)

  it("reports a view that fails further down", function()
    box:sql("CREATE SCHEMA store.raw; CREATE TABLE store.raw.x (v INT)")
    box:write({ ["models/m.sql"] = projects.model("s.m", "FROM raw.x", "kind VIEW") }):ok("apply --yes")
    box:sql("DROP TABLE store.raw.x")
    assert.same({ "broken pub.s.m" }, drift())
  end)
end)
