-- Shaped and described views on DuckDB.
local Sandbox = require("spec.support.sandbox")
local dbt = require("spec.owners.dbt.projects")
local projects = require("spec.support.projects")

local PEOPLE = [[SELECT * FROM (VALUES (1, 'a@x', 'north'), (2, 'b@x', 'it''s')) AS t(id, "Email", region)]]

describe("a shaped view", function()
  local box = Sandbox.each()

  local function choose(view, folder)
    local policy = "return { views = function(model, ctx) return model.name == 'm' and { %s } or nil end }"
    box:write({ [(folder or ".") .. "/policies/publishing.lua"] = policy:format(view) })
  end

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes " .. (arguments or "")))
  end

  local function columns(view)
    return box:column("DESCRIBE SELECT * FROM " .. (view or "pub.s.m"))
  end

  local function comments()
    return box:column([[SELECT column_name || ': ' || comment FROM duckdb_columns()
      WHERE database_name = 'pub' AND comment IS NOT NULL]])
  end

  describe("on a table that vlroute builds", function()
    before_each(function()
      box:write(projects.single("pub")):write({ ["models/m.sql"] = projects.model("s.m", PEOPLE) })
    end)

    it("shows, hides, replaces and filters, and is published again for each change alone", function()
      apply()
      for view, rows in pairs({
        ['{ columns = { "region", "ID" }, where = "id = 1 -- only" }'] = { { "north", "1" } },
        ['{ hide = { "email" }, where = "region = " .. ctx.literal("it\'s") }'] = { { "2", "it's" } },
        ['{ hide = { "region" }, replace = { email = "upper(" .. ctx.quote("Email") .. ")" } }'] = {
          { "1", "A@X" },
          { "2", "B@X" },
        },
      }) do
        choose(view)
        assert.same({ "publish pub.s.m" }, apply())
        assert.same(rows, box:sql("FROM pub.s.m"))
        assert.same({ {}, {} }, { apply(), box:json("drift").drift })
      end
    end)

    it("stops before any view changes when a column that it names has gone", function()
      choose('{ hide = { "email" } }')
      box:write({ ["models/n.sql"] = projects.model("s.n") })
      apply()
      box:edit("models/m.sql", '"Email"', "emails"):edit("models/n.sql", "SELECT 1", "SELECT 2")
      box:fails("apply --yes", "models/m.sql", "`hide` names the column email, which its table lacks (it has emails)")
      assert.same({ { "id", "region" }, { "1" } }, { columns(), box:column("FROM pub.s.n") })
      choose('{ hide = { "emails" } }')
      assert.same({ "publish pub.s.m", "publish pub.s.n" }, apply())
    end)

    it("is found and repaired when someone has taken its filter or its shape away", function()
      choose('{ hide = { "email" }, where = "id = 1" }')
      apply()
      local mark, built = box:column("SELECT comment FROM duckdb_views() WHERE view_name = 'm'")[1], box:tables()[1]
      for _, query in ipairs({ "SELECT id, region FROM %s", "SELECT * FROM %s WHERE id = 1" }) do
        box:sql(
          ("CREATE OR REPLACE VIEW pub.s.m AS %s; COMMENT ON VIEW pub.s.m IS '%s'"):format(query:format(built), mark)
        )
        assert.equal("repointed", box:json("drift").drift[1].status)
        assert.same({ "publish pub.s.m" }, apply())
        assert.same({ { "1", "north" } }, box:sql("FROM pub.s.m"))
      end
    end)

    it("gives a kept name its new shape too", function()
      apply()
      box:edit("config.yaml", "catalog: pub", "catalog: new")
      apply("--keep-old 1d")
      choose('{ hide = { "email" } }')
      assert.same({ "publish new.s.m", "publish pub.s.m" }, apply())
      assert.same({ "id", "region" }, columns())
    end)

    it("has SQL in a plan that shows no more than it should, when it is run as it stands", function()
      choose('{ hide = { "email" }, replace = { region = "NULL" } }')
      box:sql(box:ok("plan --format sql").out, "store.duckdb", "pub.duckdb")
      assert.same({ { "1", false }, { "2", false } }, box:sql("FROM pub.s.m"))
    end)

    it("has the model's column comments, under a policy's, and follows them", function()
      box:edit(
        "models/m.sql",
        "kind FULL",
        "kind FULL, column_descriptions (id = 'It''s; --', email = 'Theirs', gone = 'x')"
      )
      apply()
      assert.same({ "id: It's; --", "Email: Theirs" }, comments())
      box:edit("models/m.sql", "Theirs", "Where to write")
      assert.same({ "publish pub.s.m" }, Sandbox.actions(box:json("plan")))
      choose('{ description = "For all", column_descriptions = { id = "", region = "Home" } }')
      apply()
      assert.same({ "Email: Where to write", "region: Home" }, comments())
      assert.matches("^For all\n\nvlroute:", box:column("SELECT comment FROM duckdb_views() WHERE view_name = 'm'")[1])
      choose('{ column_descriptions = { lost = "x" } }')
      box:fails("apply --yes", "`column_descriptions` names the column lost")
    end)

    it("gains no column while its project is not loaded", function()
      box:write({ ["config.yaml"] = false, ["models/m.sql"] = false }):write(projects.pair())
      box:write({ ["b/models/m.sql"] = projects.model("s.m", "SELECT *, 0 AS secret FROM a_store.s.raw") })
      choose('{ hide = { "secret" } }', "b")
      apply(projects.BOTH)
      box:edit("a/models/raw.sql", "1 AS v", "2 AS v, 3 AS ssn")
      apply("dev -p a")
      apply("-p a")
      assert.same({ { "2", "2" } }, box:sql("FROM b_pub.s.m, b_pub.s__dev.m"))
      assert.same({}, box:json("drift -p a").drift)
      assert.same({ "publish b_pub.s.m" }, apply("-p b"))
      assert.same({ "v", "ssn" }, columns("b_pub.s.m"))
    end)

    it("warns once that DuckDB has no grants", function()
      box:edit("config.yaml", "catalog: pub", "catalog: pub\n    publish: {grants: {select: [a, b]}}")
      box:write({ ["models/n.sql"] = projects.model("s.n") })
      assert.equal(1, select(2, box:ok("apply --yes").err:gsub("DuckDB has no grants", "")))
    end)
  end)

  describe("on a table of dbt's", function()
    before_each(function()
      box:write(dbt.shop({ ["models/m.sql"] = "select 1" }))
      box:sql("CREATE SCHEMA wh.s; CREATE TABLE wh.s.m AS " .. PEOPLE, "wh.duckdb")
    end)

    it("takes the comments that its files lack from the table", function()
      box:sql("COMMENT ON COLUMN wh.s.m.id IS 'Of the table'; COMMENT ON COLUMN wh.s.m.region IS 'Old'")
      box:write({ ["models/m.yml"] = "models: [{name: m, columns: [{name: region, description: Of the files}]}]" })
      apply()
      assert.same({ "id: Of the table", "region: Of the files" }, comments())
    end)

    it("has its columns named in the SQL of a plan that looks at the warehouse", function()
      choose('{ hide = { "email" } }')
      assert.matches('AS SELECT "id", "region" FROM', box:ok("plan --inspect --format sql").out)
    end)

    it("lets no renamed column slip past, though the files have not changed", function()
      choose('{ hide = { "email" } }')
      apply()
      box:sql('ALTER TABLE wh.s.m RENAME "Email" TO contact')
      for _, command in ipairs({ "plan --inspect", "apply --yes" }) do
        box:fails(command, "`hide` names the column email")
      end
      assert.same({ "id", "region" }, columns())
    end)

    it("goes when `publish` leaves its model out, which a project that is not loaded can say", function()
      apply()
      box:write({
        ["other/config.yaml"] = "project: other\ngateways: {prod: {connection: {type: duckdb, database: wh.duckdb}, publish: {exclude: s.*}}}",
      })
      assert.same({ "demote pub.s.m" }, apply("-p . -p other"))
      assert.same({}, apply())
    end)
  end)
end)
