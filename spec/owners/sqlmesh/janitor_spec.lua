local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local tables = require("vlroute.base.tables")

local M, N = { "db.s.m" }, { "db.s.n", node = { project = "b" } }
local IN_FOUR_DAYS, IN_A_MONTH = { VLROUTE_NOW = "2030-01-05T00:00:00Z" }, { VLROUTE_NOW = "2030-02-01T00:00:00Z" }

describe("the janitor, where SQLMesh builds the tables,", function()
  local box = Sandbox.each()
  local mesh

  local function changed(model)
    return tables.merge(model, { version = "2" })
  end

  local function published()
    return tables.filter(box:views(), function(name)
      return name:find("^pub%.")
    end)
  end

  local function environments()
    return tables.map(box:json("environments").environments, function(environment)
      return environment.name
    end)
  end

  local function remove(name)
    mesh.environments[name] = nil
    return mesh
  end

  local function apply_all()
    for _, name in ipairs({ "prod", "pr", "dev" }) do
      box:ok("apply --yes " .. name)
    end
  end

  before_each(function()
    mesh = Mesh.new():plan("prod", { M }):plan("pr", { changed(M) }):plan("dev", { changed(M) }):build(box)
  end)

  describe("with state tables,", function()
    before_each(function()
      Mesh.project(box, "owner: sqlmesh")
      mesh:store(box)
      apply_all()
    end)

    it("removes an environment that SQLMesh has removed, and no other (S35)", function()
      assert.same({}, box:json("janitor --yes").actions)
      remove("pr"):store(box)
      local due = Sandbox.actions(box:json("janitor --dry-run"))
      assert.same({ "dev", "pr", "prod" }, environments())
      assert.same(due, Sandbox.actions(box:json("janitor --yes")))
      assert.same({ "pub.s.m", "pub.s__dev.m" }, published())
      assert.same({ "dev", "prod" }, environments())
    end)

    it("removes one that SQLMesh has invalidated within this second", function()
      mesh:plan("pr", { changed(M) }, { expiration_ts = Mesh.NOW_MS + 900 }):store(box)
      box:ok("janitor --yes")
      assert.same({ "dev", "prod" }, environments())
    end)

    it("never removes prod", function()
      remove("prod"):store(box)
      box:ok("janitor --yes", IN_A_MONTH)
      assert.same({ "pub.s.m" }, published())
      box:fails("janitor prod --yes", "prod never expires")
    end)

    it("keeps one that SQLMesh has extended, until `invalidate`", function()
      mesh:plan("pr", { changed(M) }, { expiration_ts = Mesh.NOW_MS + 60 * Mesh.DAY_MS }):store(box)
      box:ok("janitor --yes", IN_A_MONTH)
      assert.same({ "pr", "prod" }, environments())
      box:ok("invalidate pr", IN_A_MONTH)
      box:ok("janitor --yes", IN_A_MONTH)
      assert.same({ "prod" }, environments())
    end)

    it("does not take another state's word, and then goes by the stored date", function()
      box:edit("config.yaml", "{connection", "{state_schema: other, connection")
      Mesh.new():plan("prod", { M }):store(box, "db.other")
      assert.same({}, box:json("janitor --yes").actions)
      box:fails("janitor pr --yes", "no state at hand says that SQLMesh has let it go", "until 2030-01-04")
      box:ok("janitor --yes", IN_FOUR_DAYS)
      assert.same({ "prod" }, environments())
    end)

    it("finds the state behind a gateway that is not the selected one", function()
      local other = "gateways: {other: {connection: {type: duckdb, database: other.duckdb}}, "
      box:edit("config.yaml", "gateways: {", "default_gateway: other\n" .. other)
      Mesh.new():plan("prod", { M }):store(box, "other.sqlmesh")
      remove("pr"):store(box)
      box:ok("janitor --yes")
      assert.same({ "dev", "prod" }, environments())
    end)

    for what, damage in pairs({
      damaged = "DROP TABLE db.sqlmesh._environments",
      gone = "DROP SCHEMA db.sqlmesh CASCADE",
    }) do
      it("warns of a state that is " .. what .. ", and removes only what was invalidated", function()
        box:sql(damage)
        box:ok("invalidate dev")
        local err = box:ok("janitor --yes", IN_A_MONTH).err
        assert.matches("warning: SQLMesh's state cannot be read", err, 1, true)
        assert.same({ "pr", "prod" }, environments())
        box:fails("janitor pr --yes", "for project a, SQLMesh's state cannot be read")
      end)
    end

    it("removes only the environment that it is given", function()
      remove("dev")
      remove("pr"):store(box)
      assert.same({ "demote pub.s__pr.m", "remove_environment pr" }, Sandbox.actions(box:json("janitor PR --yes")))
      assert.same({ "pub.s.m", "pub.s__dev.m" }, published())
    end)

    it("says why the one that it is given stays, and what to do", function()
      box:fails("janitor pr --yes", "has not expired", "SQLMesh keeps it until 2030-01-04", "`vlroute invalidate pr`")
      box:ok("invalidate pr")
      box:ok("janitor pr --yes")
      assert.same({ "dev", "prod" }, environments())
    end)

    it("lets a cleanup job name an environment that was never applied (S35)", function()
      remove("pr"):store(box)
      box:fails("invalidate never", "there is no environment never")
      assert.same({ environment = "never" }, box:json("invalidate never --if-exists"))
      assert.matches("There is no environment never", box:ok("invalidate never --if-exists").out)
      assert.matches("warning: there is no environment never", box:ok("janitor never --yes").err)
      box:fails("janitor '' --yes", "an environment's name")
      assert.same({ "dev", "pr", "prod" }, environments())
      assert.equal(Mesh.NOW, box:json("invalidate dev --if-exists").expires_at)
    end)

    it("removes the views of another repository that shares the state", function()
      Mesh.project(box, "owner: sqlmesh", "b", "b")
      mesh:plan("prod", { M, N }):plan("pr", { changed(M), changed(N) }):store(box):build(box)
      box:ok("apply -p b --yes")
      box:ok("apply pr --yes")
      assert.same({ "pub.s.m", "pub.s.n", "pub.s__dev.m", "pub.s__pr.m", "pub.s__pr.n" }, published())
      remove("pr"):store(box)
      box:ok("janitor --yes")
      assert.same({ "pub.s.m", "pub.s.n", "pub.s__dev.m" }, published())
    end)

    it("spares the views of a project that has another state", function()
      Mesh.project(box, "owner: sqlmesh", "b", "b"):edit("b/config.yaml", "{connection", "{state_schema: b, connection")
      local other = Mesh.new():plan("prod", { N }):plan("pr", { changed(N) }):store(box, "db.b"):build(box)
      box:ok("apply pr -p b --yes")
      remove("pr"):store(box)
      assert.same({ "demote pub.s__pr.m" }, Sandbox.actions(box:json("janitor pr --yes")))
      assert.same({}, box:json("janitor pr -p . -p b --yes").actions)
      other.environments.pr = nil
      other:store(box, "db.b")
      box:ok("janitor -p . -p b --yes")
      assert.same({ "dev", "prod" }, environments())
    end)

    describe("beside a project that vlroute builds,", function()
      before_each(function()
        Mesh.project(box, "owner: vlroute", "c", "c")
        box:write({ ["c/models/o.sql"] = "MODEL (name s.o, kind FULL); SELECT 1 AS x" })
      end)

      it("takes only SQLMesh's views, and leaves the rest their own time", function()
        box:ok("apply pr -p c --yes")
        box:ok("apply pr --yes")
        remove("pr"):store(box)
        local err = box:ok("janitor pr --yes", IN_FOUR_DAYS).err
        assert.matches("for project c, vlroute keeps it until 2030-01-08", err, 1, true)
        assert.same({ "pub.s.m", "pub.s__dev.m", "pub.s__pr.o" }, published())
        assert.equal(1, box:json("show pr").views)
        assert.same({}, box:json("drift pr -p c").drift)
        box:ok("janitor --yes", IN_A_MONTH)
        assert.same({ "prod" }, environments())
      end)

      it("removes an environment in which that project has no part", function()
        box:ok("apply -p c --yes")
        box:ok("apply pr --yes")
        remove("pr"):store(box)
        box:ok("janitor -p c --yes")
        assert.same({ "dev", "prod" }, environments())
      end)
    end)
  end)

  describe("with an export,", function()
    before_each(function()
      Mesh.project(box)
      mesh:export(box)
      apply_all()
    end)

    it("believes that an environment has expired, but not that it is gone", function()
      remove("dev"):plan("pr", { changed(M) }, { expiration_ts = Mesh.NOW_MS }):export(box)
      box:ok("janitor --yes")
      assert.same({ "dev", "prod" }, environments())
    end)

    it("does not believe one that is older than the last apply", function()
      mesh:plan("pr", { changed(M) }, { expiration_ts = Mesh.NOW_MS, finalized_ts = Mesh.NOW_MS - 1 }):export(box)
      assert.same({}, box:json("janitor --yes").actions)
    end)

    it("believes the project's state tables once it has them", function()
      Mesh.project(box, "owner: sqlmesh")
      remove("pr"):store(box)
      box:ok("janitor --yes")
      assert.same({ "dev", "prod" }, environments())
    end)

    it("removes the views of another repository that is in it", function()
      Mesh.project(box, "owner: sqlmesh, export: ../state.json", "b", "b")
      mesh:plan("prod", { M, N }):plan("pr", { changed(M), changed(N) }):export(box):build(box)
      box:ok("apply pr -p b --yes")
      mesh:plan("pr", { changed(M), changed(N) }, { expiration_ts = Mesh.NOW_MS }):export(box)
      box:ok("janitor --yes")
      assert.same({ "pub.s.m", "pub.s__dev.m" }, published())
    end)
  end)
end)
