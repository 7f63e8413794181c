local Sandbox = require("spec.support.sandbox")
local policies = require("spec.support.policies")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")
local yaml = require("vlroute.formats.yaml")

local BOTH = " -p project_a -p project_b"

describe("the bundled scripts", function()
  local box = Sandbox.each()

  local function changes(arguments)
    return tables.map(box:json("run diff " .. arguments).changes, function(item)
      return item.change .. " " .. item.model.schema .. "." .. item.model.name
    end)
  end

  it("diff compares two stored environments", function()
    box:copy("examples/two_projects"):ok("apply --yes" .. BOTH)
    box:edit("project_b/models/revenue.sql", "SUM", "MAX"):ok("apply dev --yes" .. BOTH)
    assert.same({ "changed finance.revenue" }, changes("prod dev"))
    assert.equal(3, box:run("run diff prod dev --exit-code").status)
    assert.equal("0 models differ.\n", box:ok("run diff prod prod --exit-code").out)
  end)

  it("diff compares two checkouts", function()
    for _, side in ipairs({ "old", "new" }) do
      policies.project(setmetatable({ path = box:file(side .. "/shop") }, Sandbox))
      box:write({ [side .. "/shop/models/m.sql"] = ("MODEL (name a.%s); SELECT 1"):format(side) })
    end
    box:edit("new/shop/config.yaml", ": published", ": moved")
    assert.same({ "added a.new", "removed a.old", "moved sales.orders" }, changes("old new -p shop"))
    assert.matches("published.sales.orders -> moved.sales.orders", box:ok("run diff old new -p shop").out, 1, true)
    box:fails("run diff old ./nowhere -p shop", "nowhere")
  end)

  it("impact follows readers across projects, from a model or a gateway", function()
    local function reached(arguments)
      return tables.map(box:json("run impact " .. arguments).views, function(item)
        return item.view.schema .. "." .. item.view.name
      end)
    end
    box:copy("examples/two_projects"):ok("apply --yes" .. BOTH)
    local all = { "sales.orders", "north.orders", "south.orders", "finance.revenue" }
    assert.same(all, reached("sales.orders" .. BOTH))
    assert.same(all, reached("project_a_published.sales.orders --stored"))
    assert.same({ "finance.revenue", "ops.schemas" }, reached("project_b" .. BOTH))
    assert.same({ "finance.revenue", "ops.schemas" }, reached("--gateway project_b" .. BOTH))
    box:fails("run impact ales.orders" .. BOTH, "no model")
  end)

  describe("keep markup as text", function()
    local NAME, DESCRIPTION = '=_a_"]-->x<b>`\\n#1;{{y}}', "=cmd|' /c'!A1, \"b\"\n{% raw %}: #"

    before_each(function()
      policies.project(box):write({
        ["models/odd.sql"] = ("MODEL (name sales.%s, description %s); SELECT * FROM sales.orders"):format(
          vlroute.resolver.quote(NAME, "duckdb"),
          vlroute.resolver.literal(DESCRIPTION, "duckdb")
        ),
      })
    end)

    it("in inventory", function()
      local rows = vlroute.csv.decode(box:ok("run inventory").out)
      assert.same({ "'" .. DESCRIPTION, "daily pii" }, { rows[1].description, rows[2].tags })
      local model = box:json("run inventory").models[1]
      assert.same({ NAME, DESCRIPTION }, { model.view.name, model.description })
    end)

    it("in dbt-sources", function()
      local source = yaml.parse(box:ok("run dbt-sources").out, "sources.yml"):plain("sources")[1]
      local function rendered(text)
        assert.not_matches("{", (text:gsub("{{ '{' }}", "")))
        return (text:gsub("{{ '{' }}", "{"))
      end
      assert.same({ "sales", "published", "sales" }, { source.name, source.database, source.schema })
      assert.same({ NAME, DESCRIPTION }, { rendered(source.tables[1].name), rendered(source.tables[1].description) })
      assert.same({ name = "orders" }, source.tables[2])
    end)

    it("in graph", function()
      local shown = vlroute.resolver.show({ schema = "sales", name = NAME })
      local mermaid, dot = box:ok("run graph").out, box:ok("run graph --format dot").out
      local label = mermaid:match('m2%["([%w.#;_]*)"%]\n')
      assert.equal(shown, (label:gsub("#(%d+);", string.char)))
      assert.matches("\n  m1 %-%-> m2\n$", mermaid)
      label = dot:match('m2 %[label="([%w.&#;_\\]*)"%];\n')
      assert.equal(shown, (label:gsub("\\\\", "\\"):gsub("&#(%d+);", string.char)))
      assert.matches("\n  m1 %-> m2;\n}\n$", dot)
    end)

    it("in graph, where Mermaid would find a direction anywhere in a line", function()
      box:write({ ["models/odd.sql"] = 'MODEL (name sales."direction TB", dialect postgres); SELECT 1' })
      assert.matches('["sales.#34;direction#32;TB#34;"]', box:ok("run graph").out, 1, true)
    end)
  end)
end)
