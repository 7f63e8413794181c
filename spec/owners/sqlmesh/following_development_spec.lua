local Mesh = require("spec.support.sqlmesh")
local Sandbox = require("spec.support.sandbox")

describe("a development environment follows SQLMesh for a project that is not loaded", function()
  local box = Sandbox.each()
  local mesh

  local BOTH = [[
gateways:
  a: {connection: {type: duckdb, catalogs: {db: db.duckdb}}}
  b: {connection: {type: duckdb, catalogs: {other: other.duckdb, db: db.duckdb}}, state_connection: {type: duckdb, database: db.duckdb}}
]]

  local function write(project, config, settings)
    local own = "gateways: {%s: {virtual_layer_catalog: %s_pub}}\ntables: {owner: sqlmesh, %s}\n"
    box:write({
      [project .. "/config.yaml"] = ("project: %s\ndefault_gateway: %s\n%s"):format(project, project, config),
      [project .. "/vlroute.yaml"] = own:format(project, project, settings or ""),
    })
  end

  -- A model belongs to the project, and to the gateway, that its name starts with.
  local function deploy(environment, models)
    for _, model in ipairs(models) do
      local project = model[1]:sub(1, 1)
      model[1], model.model_gateway, model.node = "db.s." .. model[1], project, { project = project }
    end
    mesh:plan(environment, models):store(box):build(box)
  end

  local function apply(arguments)
    return Sandbox.actions(box:json("apply --yes --state store " .. arguments))
  end

  local MANAGED = "gateway_managed_virtual_layer: true\n" .. BOTH

  before_each(function()
    box.env.VLROUTE_NOW, mesh = Mesh.NOW, Mesh.new()
    box:sql("SELECT 1", "other.duckdb")
    write("a", MANAGED)
    write("b", MANAGED)
    deploy("prod", { { "a1" }, { "b1" } })
  end)

  it("whose publisher has another connection than the gateway of its table", function()
    write("a", BOTH)
    write("b", BOTH)
    box:edit("b/config.yaml", "default_gateway: b", "default_gateway: a")
    apply("-p a -p b")
    deploy("dev", { { "a1", hidden = true }, { "b1", hidden = true } })
    apply("dev -p a -p b")
    deploy("dev", { { "a1", hidden = true }, { "b1", version = "2" } })
    assert.same({ "publish b_pub.s__dev.b1" }, apply("dev -p a"))
  end)

  it("with a model that it has added to prod since it applied there", function()
    apply("-p a -p b")
    deploy("dev", { { "a1", hidden = true }, { "b1", hidden = true } })
    apply("dev -p b")
    deploy("prod", { { "a1" }, { "b1" }, { "b2" } })
    apply("-p b")
    deploy("dev", { { "a1", hidden = true }, { "b1", hidden = true }, { "b2", version = "2" } })
    assert.same({ "publish b_pub.s__dev.b2" }, apply("dev -p a"))
  end)

  it("and gives no view to a model that SQLMesh gives none, even with --include-unmodified", function()
    apply("-p a -p b")
    deploy("dev", { { "a1", version = "2" }, { "b1", hidden = true } })
    assert.same({ "publish a_pub.s__dev.a1" }, apply("dev -p a --include-unmodified"))
  end)

  describe("and when SQLMesh takes a view away", function()
    before_each(function()
      write("b", MANAGED, "point_at: table")
      apply("-p a -p b")
      deploy("dev", { { "a1", hidden = true }, { "b1", version = "2" } })
      apply("dev -p a")
      deploy("prod", { { "a1" }, { "b1", version = "2" } })
      deploy("dev", { { "a1", hidden = true }, { "b1", version = "2", hidden = true } })
    end)

    it("leaves the next plan nothing, although that project has changed its settings in prod", function()
      write("b", MANAGED, "point_at: view")
      box:edit("b/vlroute.yaml", "b_pub", "b_new")
      apply("-p b")
      assert.same({ "demote b_pub.s__dev.b1" }, apply("dev -p a"))
      assert.equal(0, box:json("plan dev -p a --state store --no-cache").changed_models)
    end)

    it("names the project that must apply, if its gateway is out of reach", function()
      write("a", (MANAGED:gsub("  b: .*", "")))
      local warnings = box:ok("apply dev -p a --yes --state store").err
      assert.matches("project b must apply", warnings)
      assert.matches("b_pub.s__dev.b1", warnings, 1, true)
    end)
  end)
end)
