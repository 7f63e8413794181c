local Projects = require("vlroute.api.projects")
local Sandbox = require("spec.support.sandbox")
local dbt = require("spec.owners.dbt.projects")
local models = require("vlroute.model.models")
local options = require("vlroute.api.options")

describe("a dbt model's fingerprint", function()
  local box = Sandbox.each()

  local function load(files, manifest)
    box:write(dbt.shop(files))
    local given =
      { projects = { box.path }, env = box.env, cache = false, on_warning = function() end, dbt_manifest = manifest }
    local projects = Projects.read(options(given))
    local loaded = projects:resolve()
    projects.report:raise()
    return loaded[1]
  end

  local function from_manifest(checksum, nodes, macros)
    local node = { checksum = { checksum = checksum }, depends_on = { nodes = nodes, macros = macros } }
    return load({ ["m.json"] = dbt.manifest({ ["model.shop.m"] = node }) }, box:file("m.json"))
  end

  local function assert_only_fingerprint_differs(before, after)
    assert.is_true(models.has_new_fingerprint(before, after))
    assert.equal(before.data_hash, after.data_hash)
    assert.equal(models.metadata_hash(before), models.metadata_hash(after))
  end

  for path, text in pairs({
    ["models/m.sql"] = "select 1 as %s",
    ["seeds/m.csv"] = "%s\n1\n",
    ["snapshots/m.sql"] = "{%% snapshot m %%} select 1 as %s {%% endsnapshot %%}",
    ["snapshots/m.yml"] = "snapshots: [{name: m, relation: ref('%s')}]",
  }) do
    it("changes with " .. path, function()
      local before = load({ [path] = text:format("a") })
      assert.equal(before.fingerprint, load().fingerprint)
      assert_only_fingerprint_differs(before, load({ [path] = text:format("b") }))
    end)
  end

  it("changes with a manifest's checksum and parents, but not with their order or its macros", function()
    local before = from_manifest("1", { "a", "b" })
    assert_only_fingerprint_differs(before, from_manifest("2", { "a", "b" }))
    assert_only_fingerprint_differs(before, from_manifest("1", { "a" }))
    assert.equal(before.fingerprint, from_manifest("1", { "b", "a" }, { "macro.dbt.statement" }).fingerprint)
  end)

  it("tells nothing between a manifest and the files", function()
    assert.is_false(models.has_new_fingerprint(load({ ["models/m.sql"] = "select 1" }), from_manifest("1", { "a" })))
  end)
end)
