local Projects = require("vlroute.api.projects")
local Sandbox = require("spec.support.sandbox")
local options = require("vlroute.api.options")
local policies = require("spec.support.policies")
local publish = require("vlroute.config.publish")
local tables = require("vlroute.base.tables")

describe("the setting publish", function()
  local box = Sandbox.each()

  before_each(function()
    policies.project(box)
  end)

  local function set(value, folder)
    return box:write({ [(folder or ".") .. "/vlroute.yaml"] = "gateways:\n  main:\n    publish: " .. value })
  end

  local function config(env, ...)
    local projects = tables.map({ ... }, function(name)
      return box:file(name)
    end)
    local read, report = Projects.read_config(
      options({ on_warning = function() end, projects = projects[1] and projects or { box.path }, env = env or {} })
    )
    report:raise()
    return read
  end

  local function setting(env)
    return config(env).gateways.main.publish
  end

  it("has a normal form", function()
    assert.is_nil(setting())
    set([[{include: [b.*, " a.* ", b.*, "Access: Public"], exclude: "tag:pii", owner_grants: yes,
      grants: {SELECT: [bo, al], select: al, insert: []}}]])
    assert.same({
      include = { "a.*", "access:public", "b.*" },
      exclude = { "tag:pii" },
      grants = { select = { "al", "bo" } },
      owner_grants = true,
    }, setting())
    set("{include: [], exclude: [], grants: {}, owner_grants: false}")
    assert.same({ include = {} }, setting())
  end)

  it("comes from SQLMESH__ variables too", function()
    set("{include: a.*, exclude: a.b}")
    assert.same(
      { include = { "c.*", "d.*" }, exclude = { "a.b" }, grants = { select = { "al" } } },
      setting({
        SQLMESH__GATEWAYS__MAIN__PUBLISH__INCLUDE = '["d.*", "c.*"]',
        SQLMESH__GATEWAYS__MAIN__PUBLISH__GRANTS__SELECT = "al",
      })
    )
  end)

  for value, fragment in pairs({
    [""] = "publish should be a map",
    ["true"] = "publish should be a map",
    ["{exlude: [a.b]}"] = "did you mean exclude?",
    ["{hide: [a.b]}"] = "the settings here are exclude, grants, include and owner_grants",
    ["{include: }"] = "include should be a list",
    ["{exclude: }"] = "exclude should be a list",
    ["{exclude: [a.b, null]}"] = "exclude.2 should be a pattern",
    ["{exclude: ' '}"] = "exclude should be a pattern",
    ["{exclude: [tag: pii]}"] = "write patterns in quotes",
    ["{exclude: 'tags:x'}"] = "begin with tag:, access: or path:",
    ["{exclude: 'tag:'}"] = "tag:NAME",
    ["{exclude: 'tag:a,tag:b'}"] = "one pattern",
    ["{exclude: \"['a.*']\"}"] = "one pattern",
    ["{exclude: 'access:secret'}"] = "access:private, access:protected or access:public",
    ["{exclude: 'path:/models'}"] = "from the project's folder",
    ["{exclude: db.a.b}"] = "over schema.name",
    ["{exclude: orders}"] = "over schema.name",
    ["{exclude: sales.}"] = "over schema.name",
    ["{exclude: \"{{ env_var('GONE') }}.*\"}"] = "GONE, which is not set",
    ["{grants: [al]}"] = "grants should be a map",
    ["{grants: {select: }}"] = "select should be a list",
    ["{grants: {select: ['']}}"] = "not blank",
    ["{grants: {select: [\"{{ env_var('GONE') }}\"]}}"] = "GONE, which is not set",
    ["{grants: {'select, insert': al}}"] = "should be a privilege",
    ["{owner_grants: }"] = "true or false",
  }) do
    it("refuses publish: " .. value, function()
      set(value):fails("routes", "vlroute.yaml:3", fragment)
    end)
  end

  it("refuses a secret, and does not show it", function()
    local result =
      set("{grants: {select: \"{{ env_var('DB_PASSWORD') }}\"}}"):run("routes", { DB_PASSWORD = "hunter2222" })
    assert.matches("vlroute.yaml:3: .*cannot hold a secret", result.err)
    assert.not_matches("hunter", result.err)
  end)

  for text, fragment in pairs({
    ["publish: {include: []}"] = "gateways.NAME.publish",
    ["model_defaults: {publish: {include: []}}"] = "gateways.NAME.publish",
    ["gateways: {main: {connection: {publish: {include: []}}}}"] = "gateways.NAME.publish",
    ["gateways: {publish: {include: []}}"] = "gateways.NAME.publish.include",
    ["gateways: {main: {publish: {}, exclude: [a.b]}}"] = "gateways.NAME.publish.exclude",
    ["gateways: {main: {pubilsh: {include: []}}}"] = "did you mean publish?",
    ["gateways: {main: {publishing: {include: []}}}"] = "did you mean publish?",
    ["gateways: {mian: {publish: {include: []}}}"] = "is its name mistyped?",
    ["gateways: {main: {policies: [a]}}"] = "at the top of vlroute.yaml",
    ["policy: [a]"] = "did you mean policies?",
    ["polices: [a]"] = "did you mean policies?",
  }) do
    it("refuses " .. text, function()
      box:write({ ["vlroute.yaml"] = text }):fails("routes", "vlroute.yaml:1", fragment)
    end)
  end

  it("refuses a path where SQLMesh's state could never match it", function()
    set("{exclude: 'path:models/staging'}\ntables: {owner: sqlmesh}")
    box:fails("routes", "vlroute.yaml:3", "does not know a model's file")
    box:fails("routes --from-files", "vlroute.yaml:3", "does not know a model's file")
  end)

  it("may come from an anchor, and stand in a gateway without a name", function()
    box:write({ ["vlroute.yaml"] = "x-publish: &p {include: a.*}\ngateways: {main: {publish: *p}}" })
    assert.same({ include = { "a.*" } }, setting())
    box:write({
      ["config.yaml"] = "default_connection: {type: duckdb}",
      ["vlroute.yaml"] = "gateways: {virtual_layer_catalog: p, publish: {include: a.*}}",
    })
    assert.same({ include = { "a.*" } }, config().gateways[""].publish)
  end)

  it("leaves a gateway that is named publish alone", function()
    box:edit("config.yaml", "main:", "publish:")
    assert.equal("publish", box:json("routes").routes[1].gateway)
  end)

  it("serves a dbt target, or a gateway that has nothing else", function()
    box:write({
      ["shop/dbt_project.yml"] = "name: shop\nprofile: shop\n",
      ["shop/profiles.yml"] = "shop: {target: Local, outputs: {Local: {type: duckdb, path: db.duckdb}}}",
      ["shop/vlroute.yaml"] = "gateways: {LOCAL: {publish: {include: 'path:models'}}, more: {publish: {include: []}}}",
    })
    local gateways = config({}, "shop").gateways
    assert.same({ "duckdb", { include = { "path:models" } } }, { gateways["local"].type, gateways["local"].publish })
    assert.same({ "duckdb", { include = {} } }, { gateways.more.type, gateways.more.publish })
  end)

  describe("in composed projects", function()
    before_each(function()
      box:write({ ["a/config.yaml"] = policies.CONFIG, ["b/config.yaml"] = policies.CONFIG:gsub("shop", "b") })
      set("{include: [x.*, y.*]}", "b")
    end)

    it("is taken from the one that has it", function()
      local composed = config({}, "a", "b")
      assert.same({ include = { "x.*", "y.*" } }, composed.gateways.main.publish)
      assert.is_nil(publish.of(composed.projects[1], "main"))
      assert.same(composed.gateways.main.publish, publish.of(composed.projects[2], "main"))
    end)

    it("must say the same, in any order of loading", function()
      set("{include: [y.*, x.*], owner_grants: false}", "a"):ok("check -p a -p b")
      local error = set("{include: x.*}", "a"):fails("routes -p a -p b", "a/vlroute.yaml:3", "b/vlroute.yaml:3")
      assert.equal(error, box:fails("routes -p b -p a"))
    end)
  end)
end)
