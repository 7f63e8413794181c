local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")
local tables = require("vlroute.base.tables")

local M, NEW, N = { "db.s.m" }, { "db.s.new" }, { "db.s.n", node = { project = "b" } }

describe("drift, where SQLMesh builds the tables,", function()
  local box = Sandbox.each()
  local mesh

  local function changed(model)
    return tables.merge(model, { version = "2" })
  end

  local function deploy(...)
    mesh:plan(...):store(box):build(box)
  end

  local function drift(arguments)
    return tables.map(box:json("drift " .. (arguments or "")).drift, function(found)
      return found.status .. " " .. Sandbox.name(found.relation)
    end)
  end

  before_each(function()
    mesh = Mesh.new()
    Mesh.project(box, "owner: sqlmesh")
    Mesh.project(box, "owner: sqlmesh", "b", "b")
    deploy("prod", { M, N })
    box:ok("apply -p . -p b --yes")
  end)

  it("reports a new model as unpublished, until an apply (S36)", function()
    assert.same({}, drift())
    deploy("prod", { M, N, NEW })
    assert.same({ "unpublished pub.s.new" }, drift())
    local result = box:run("drift --exit-code")
    assert.equal(require("vlroute.cli.status").DIFFERENT, result.status)
    assert.matches("sqlmesh has db.s.new, and it has no view", result.out, 1, true)
    box:ok("apply --yes")
    assert.same({}, drift())
  end)

  it("says so if something else has the name", function()
    deploy("prod", { M, N, NEW })
    box:sql("CREATE TABLE pub.s.new (x INT)")
    assert.matches("unpublished +pub.s.new .* something else has its view's name", box:ok("drift").out)
  end)

  it("passes over a model that has nothing to read yet, and a view that would only move", function()
    mesh:plan("prod", { M, N, NEW }):store(box)
    box:edit("vlroute.yaml", "pub", "elsewhere")
    assert.same({}, drift())
  end)

  it("reports what an environment that was never applied lacks, of any repository", function()
    deploy("pr", { changed(M), changed(N), tables.merge(NEW, { hidden = true }) })
    assert.same({ "unpublished pub.s__pr.m", "unpublished pub.s__pr.n" }, drift("pr"))
    assert.matches("`vlroute apply pr`", box:ok("drift pr").out, 1, true)
    box:fails("drift never", "there is no environment never")
  end)

  it("does not take a store that has lost its records for views that are lacking", function()
    box:fails("drift --state empty", "nothing has been applied with this store")
  end)

  it("notices stale views of a repository that is not loaded", function()
    deploy("prod", { M, changed(N) })
    assert.same({ "stale pub.s.n" }, drift())
    assert.matches("has moved on to db.sqlmesh__s.s__n__2", box:ok("drift").out, 1, true)
    box:ok("apply --yes")
    assert.same({}, drift())
    deploy("prod", { M, { "db.s.other", node = N.node } })
    assert.matches("stale +pub.s.n +sqlmesh no longer has this model", box:ok("drift").out)
  end)

  it("notices that such a repository's view has left a development environment", function()
    deploy("pr", { changed(M), changed(N) })
    box:ok("apply pr --yes")
    deploy("pr", { changed(M), tables.merge(N, { hidden = true }) })
    assert.same({ "stale pub.s__pr.n" }, drift("pr"))
  end)

  it("runs with a warning while a plan is half way, and calls nothing stale (S36)", function()
    deploy("prod", { changed(M), changed(N), NEW }, { finalized_ts = false })
    box:sql("DROP VIEW pub.s.n")
    assert.same({ "missing pub.s.n", "unpublished pub.s.new" }, drift())
    assert.matches("warning: .*environment prod is not finalized", box:ok("drift").err)
    box:fails("plan", "not finalized")
  end)

  it("still checks the stored views when no plan can be made", function()
    mesh:plan("prod", { M, N, { "other.s.m" } }):store(box)
    box:fails("plan", "pub.s.m")
    box:sql("DROP VIEW pub.s.m")
    assert.same({ "missing pub.s.m" }, drift())
    assert.matches("no plan can be made", box:ok("drift").err)
  end)
end)
