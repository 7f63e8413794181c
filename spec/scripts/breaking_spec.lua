local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local built = require("spec.owners.dbt.built")
local json = require("vlroute.native.json")
local projects = require("spec.support.projects")
local tables = require("vlroute.base.tables")
local teams = require("spec.support.two_teams")

local HIDING = "return { views = function(model) return model.name == %q and { %s } or nil end }"

describe("the script breaking", function()
  local box = Sandbox.each()

  -- Each loss and doubt as a line, and the whole result.
  local function breaking(arguments)
    local result = box:run("run breaking " .. (arguments or "pr") .. " --format json")
    local found, lines = assert(json.decode(result.out), result.err), {}
    for _, view in ipairs(found.views) do
      for _, loss in ipairs(view.losses) do
        local words = { Sandbox.name(view.view), loss.change, loss.column or Sandbox.name(loss.to), loss.now }
        lines[#lines + 1] = table.concat(words, " ")
      end
      lines[#lines + 1] = view.unknown and Sandbox.name(view.view) .. " ? " .. view.unknown
    end
    assert.same({ lines[1] and 3 or 0, not lines[1] }, { result.status, found.is_safe })
    return lines, found
  end

  local function readers(view)
    return tables.map(view.readers, function(reader)
      return reader.model.name
    end)
  end

  describe("where vlroute builds the tables", function()
    local function propose(query)
      box:write({ ["models/m.sql"] = projects.model("s.m", query) }):ok("apply pr --yes")
      return breaking()
    end

    before_each(function()
      box:write(projects.single("pub")):write({
        ["models/m.sql"] = projects.model("s.m", "SELECT 1 AS id, 2 AS amount, 'x' AS email"),
        ["models/top.sql"] = projects.model("s.top", "SELECT id FROM s.m"),
        ["models/k.sql"] = projects.model("s.k"),
      })
      box:ok("apply --yes")
    end)

    it("reports a dropped column and a changed type, with their readers", function()
      local lines, found = propose("SELECT 1 AS id, 2.5::DOUBLE AS amount")
      assert.same({ "pub.s.m type_changed amount DOUBLE", "pub.s.m column_removed email" }, lines)
      assert.same({ "top" }, readers(found.views[1]))
      local text = box:run("run breaking pr")
      assert.matches("pub.s.m\n  the column amount changes from INTEGER to DOUBLE\n  the column email goes\n", text.out)
      assert.matches("1 view would break", text.out)
    end)

    it("finds nothing in an added column, another order or case, or a model that is left to prod", function()
      assert.same({}, (propose("SELECT 2 AS amount, 1 AS ID, 'x' AS email, 4 AS more")))
      assert.same({ 0, "No view would go, lose a column or change a type.\n" }, { 0, box:ok("run breaking pr").out })
    end)

    it("reports a view that goes, one that moves and a hidden column; those break no reader of the table", function()
      box:write({
        ["models/k.sql"] = false,
        ["policies/publishing.lua"] = HIDING:format("m", "{ name = 'n', hide = { 'email' } }"),
      })
      local lines, found = propose("SELECT 1 AS id, 2 AS amount, 'x' AS email")
      assert.same({ "pub.s.k view_removed", "pub.s.m view_moved pub.s.n", "pub.s.m column_hidden email" }, lines)
      assert.same({}, readers(found.views[2]))
    end)

    it("matches a model's views by their keys, and sees the type of what stands for a column", function()
      local views = "{}, { key = 'open', name = 'o', replace = { amount = %q } }"
      box:write({ ["policies/publishing.lua"] = HIDING:format("m", views:format("0")) }):ok("apply --yes")
      box:write({ ["policies/publishing.lua"] = HIDING:format("m", views:format("'none'")) }):ok("apply pr --yes")
      assert.same({ "pub.s.o type_changed amount VARCHAR" }, (breaking()))
      assert.same({ "pub.s__pr.o type_changed amount INTEGER" }, (breaking("prod --against pr")))
    end)

    it("does not call a change safe where columns were never recorded, until any apply records them", function()
      local export = box:json("state export")
      for key in pairs(export.records) do
        export.records[key] = not key:find("^columns/") and export.records[key] or nil
      end
      box:shell("rm -r .vlroute")
      box:write({ ["export.json"] = json.encode(export) }):ok("state import export.json")
      local lines = propose("SELECT 1 AS id, 2 AS amount, 'x' AS email, 4 AS more")
      assert.matches("^pub.s.m %? its columns were never recorded in prod", lines[1])
      assert.matches("2 views cannot be judged", box:run("run breaking pr").out)
      box:edit("models/m.sql", ", 4 AS more", "")
      assert.same({}, box:json("apply --yes").actions)
      assert.same({}, (breaking()))
    end)

    it("keeps users' names as text in Markdown, and within the size of a comment", function()
      local columns = { [[1 AS "<b>`@all|"]] }
      for i = 1, 30 do
        columns[i + 1] = ("1 AS %s%d"):format(("c"):rep(100), i)
      end
      local function write(query)
        for i = 1, 40 do
          box:write({ [("models/w%d.sql"):format(i)] = projects.model("s.w" .. i, query) })
        end
        return box
      end
      write("SELECT 1 AS id, " .. table.concat(columns, ", ")):ok("apply --yes")
      write("SELECT 1 AS id"):ok("apply pr --yes")
      local out = box:run("run breaking pr --format markdown").out
      assert.matches("the column <code>&#60;b&#62;&#96;&#64;all&#124;</code> goes", out, 1, true)
      assert.matches("\n%- and %d+ more, which", out)
      assert.is_true(#out < 65536)
    end)

    it("needs both environments to be stored", function()
      box:fails("run breaking pr", "there is no environment pr")
      assert.equal(2, box:run("run breaking").status)
    end)
  end)

  describe("where SQLMesh builds them", function()
    local function propose(...)
      local mesh = Mesh.new():plan("prod", { teams.OTHER, { "db.s.orders" } })
      mesh:plan("pr", { tables.merge(teams.OTHER, { hidden = true }), ... }):export(box, "a/state.json"):build(box)
    end

    before_each(function()
      teams.write(box)
    end)

    it("names a dbt model that is stored or only loaded, and the dashboard on it", function()
      propose({ "db.s.orders", version = "2", filled = true })
      box:sql("ALTER TABLE db.sqlmesh__s.s__orders__2 RENAME origin TO source")
      box:ok("apply pr --yes -p a")
      local lines, found = breaking("pr -p a -p b")
      assert.same({ { "pub.s.orders column_removed origin" }, { "revenue" } }, { lines, readers(found.views[1]) })
      box:ok("apply --yes -p b")
      local out = box:run("run breaking pr --format markdown").out
      assert.matches("read by `fin.f.revenue (dbt, project finance, owner ann)`", out, 1, true)
      assert.matches("used by `the dashboard weekly (owner Finance, f@example.com)`", out, 1, true)
    end)

    it("judges a change of policy or route alone, of which SQLMesh's environment has no view", function()
      box:sql("ALTER TABLE db.sqlmesh__s.s__orders__1 ADD email TEXT")
      box:ok("apply --yes -p a")
      propose({ "db.s.orders", hidden = true })
      box:ok("apply pr --yes -p a")
      assert.same({}, (breaking()))
      box:write({ ["a/policies/publishing.lua"] = HIDING:format("orders", "{ hide = { 'email' } }") })
      box:ok("apply pr --yes -p a")
      assert.same({ "pub.s.orders column_hidden email" }, (breaking()))
      box:write({ ["a/policies/publishing.lua"] = HIDING:format("orders", "{ replace = { email = '0' } }") })
      box:ok("apply pr --yes -p a")
      assert.matches("^pub.s.orders %? what stands for a column changes", breaking()[1])
      box:write({ ["a/policies/publishing.lua"] = false }):edit("a/vlroute.yaml", "catalog: pub", "catalog: new")
      box:ok("apply pr --yes -p a")
      assert.same({ "pub.s.orders view_moved new.s.orders", "pub.s.other view_moved new.s.other" }, (breaking()))
    end)
  end)

  describe("where dbt builds them", function()
    local function propose(statuses)
      box:write({ ["results.json"] = built.results(statuses, { target = "ci" }) })
      box:ok("apply pr_12 --gateway ci --yes --dbt-results results.json")
      return breaking("pr_12")
    end

    before_each(function()
      box:write(built.project({ ["models/orders.sql"] = "select 1", ["models/other.sql"] = "select 2" }))
      built.tables(box, "s.orders", "s.other", "pr_12.orders")
      box:ok("apply --yes")
      box:edit("models/orders.sql", "1", "3")
    end)

    it("matches a model across targets, and passes over what a slim run left to prod", function()
      assert.same({}, (propose({ ["model.shop.orders"] = "success" })))
      box:sql("ALTER TABLE wh.pr_12.orders ALTER origin TYPE BLOB")
      assert.same({ "pub.s.orders type_changed origin BLOB" }, (propose({ ["model.shop.orders"] = "success" })))
    end)

    it("holds a change against the types that prod's readers get now, which DuckDB does not list", function()
      box:sql("ALTER TABLE wh.s.orders ALTER origin TYPE BLOB")
      assert.same({}, box:edit("models/orders.sql", "3", "1"):json("apply --yes").actions)
      assert.same({ "pub.s.orders type_changed origin VARCHAR" }, (propose({ ["model.shop.orders"] = "success" })))
    end)

    it("cannot judge a model that failed, or that changed and was not built", function()
      box:edit("models/other.sql", "2", "4")
      local lines = propose({ ["model.shop.orders"] = "error" })
      assert.matches("^pub.s.orders %? in pr_12 its model failed", lines[1])
      assert.matches("^pub.s.other %? in pr_12 its model", lines[2])
    end)

    it("learns from the files that a view would have another name in prod", function()
      box:edit("models/orders.sql", "select", "{{ config(schema='marts') }} select")
      built.tables(box, "pr_12_marts.orders")
      assert.same({ "pub.s.orders view_moved pub.s_marts.orders" }, (propose({ ["model.shop.orders"] = "success" })))
    end)
  end)
end)
