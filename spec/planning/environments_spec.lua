local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")

describe("a development environment", function()
  local box = Sandbox.each()

  local function apply(arguments, env)
    return Sandbox.actions(box:json("apply --yes " .. arguments, env))
  end
  local function deploy(settings)
    box:write(projects.pair(settings)):ok("apply --yes" .. projects.BOTH)
    box:edit("a/models/orders.sql", "10", "20")
  end

  for _, case in ipairs({
    { { environment_suffix_target = "schema" }, "a_pub.s__dev.orders", "b_pub.s__dev.total" },
    { { environment_suffix_target = "table" }, "a_pub.s.orders__dev", "b_pub.s.total__dev" },
    { { environment_suffix_target = "catalog" }, "a_pub__dev.s.orders", "b_pub__dev.s.total" },
    { { environment_catalog_mapping = { dev = "sandbox" } }, "sandbox.s__dev.orders", "sandbox.s__dev.total" },
  }) do
    it(
      "has views of what differs and its stored descendants, as " .. case[2] .. ", and leaves nothing behind",
      function()
        deploy(case[1])
        local before = box:views()
        assert.same(
          { "build a_store.s.orders", "build b_store.s.total", "publish " .. case[2], "publish " .. case[3] },
          apply("dev -p a")
        )
        assert.same({ { "121", "111" } }, box:sql(("SELECT (FROM %s), (FROM b_pub.s.total)"):format(case[3])))
        assert.same({}, apply("dev -p a"))
        box:ok("invalidate DEV")
        box:ok("janitor --yes --ignore-ttl -p a")
        assert.same(before, box:views())
        assert.equal(4, #box:tables())
        assert.same({}, box:column("SELECT schema_name FROM duckdb_schemas() WHERE schema_name LIKE '%dev'"))
        assert.is_false(
          box:exists("a_pub__dev.duckdb") or box:exists("b_pub__dev.duckdb") or box:exists("sandbox.duckdb")
        )
      end
    )
  end

  it("has them all with --include-unmodified, and keeps those that it has", function()
    deploy()
    assert.equal(6, #apply("dev -p a --include-unmodified"))
    assert.same({}, apply("dev -p a"))
  end)

  it("lends its tables to prod, which builds nothing again", function()
    deploy()
    apply("dev -p a")
    assert.same({ "publish a_pub.s.orders", "publish b_pub.s.total" }, apply(projects.BOTH))
  end)

  it("counts a changed route as a difference", function()
    box:write(projects.single("pub")):ok("apply --yes")
    box:edit("config.yaml", "catalog: pub", "catalog: new")
    assert.same({ "publish new.s__dev.m" }, apply("dev"))
  end)

  it("expires after environment_ttl, and is revived by an apply", function()
    local function day(number)
      return { VLROUTE_NOW = ("2030-01-%02dT00:00:00Z"):format(number) }
    end
    box:write(projects.single("pub", "environment_ttl: in 2 days\npinned_environments: [Pinned]"))
    for _, name in ipairs({ "prod", "dev", "pinned" }) do
      apply(name .. " --include-unmodified", day(1))
    end
    assert.same({}, box:json("janitor --yes", day(2)).actions)
    assert.equal("expired", box:json("show dev", day(3)).status)
    assert.same({}, apply("dev", day(3)))
    assert.same({}, box:json("janitor --yes", day(4)).actions)
    box:ok("janitor --yes", day(30))
    assert.same({ "pub.s.m", "pub.s__pinned.m" }, box:views())
    box:fails("invalidate prod", "never expires")
  end)

  it("cannot take a name that another environment has", function()
    box:write(projects.single("pub")):write({ ["models/n.sql"] = projects.model("s__dev.m") }):ok("apply --yes")
    box:fails("plan dev --include-unmodified", "pub.s__dev.m belongs to environment prod")
  end)

  it("hears once of all the names that another environment has", function()
    box:write(projects.single("pub"))
    for _, name in ipairs({ "s.n", "s__dev.m", "s__dev.n" }) do
      box:write({ ["models/" .. name .. ".sql"] = projects.model(name) })
    end
    box:ok("apply --yes")
    local err = box:fails("plan dev --include-unmodified", "pub.s__dev.m belongs to", "so does pub.s__dev.n")
    assert.equal(1, select(2, err:gsub("error:", "")))
  end)
end)
