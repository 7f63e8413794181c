local Projects = require("vlroute.api.projects")
local Router = require("vlroute.routing.router")
local Sandbox = require("spec.support.sandbox")
local Store = require("vlroute.store")
local StoredModels = require("vlroute.routing.stored_models")
local copy = require("vlroute.policy.readonly").copy
local environments = require("vlroute.store.environments")
local options = require("vlroute.api.options")
local projects = require("spec.support.projects")
local resolve_target = require("vlroute.routing.target")
local tables = require("vlroute.base.tables")

describe("routing", function()
  local box = Sandbox.each()

  before_each(function()
    box:write(projects.pair())
  end)

  it("changes neither the declared, the routed nor the stored models that it is given", function()
    box:ok("apply --yes -p a -p b")
    box:edit("a/models/raw.sql", "SELECT 1", "SELECT 2")
    local given = options({ projects = { box:file("a") }, state = box:file(".vlroute/state"), env = {} })
    local opened = Projects.read(given)
    local store <close> = Store.open(given)
    local prod = environments.load(store, "prod")
    local router = Router.new(opened:contexts(), opened.config.projects[1])
    local declared = opened.opened[1]:load(router:for_owner(), opened.report)
    local before = copy({ declared, prod })
    local routed = tables.map(declared, function(model)
      return router:route(model)
    end)
    local routed_before = copy(routed)
    local base = StoredModels.new(prod, prod, opened.config.projects, {})
    local wanted = resolve_target(routed, base, opened:contexts(), {}, opened.report)
    for _, snapshot in ipairs(wanted.order) do
      assert.equal(snapshot.name == "other", prod.snapshots[snapshot.id].data_hash == snapshot.data_hash)
    end
    assert.equal(4, #wanted.order)
    assert.same({ before, routed_before }, copy({ { declared, prod }, routed }))
  end)

  it("shows a policy that loops over a model the fields of every stage", function()
    box:write({
      ["a/policies/precedence.lua"] = [[return { environment_catalog = function(model)
        local seen = {}
        for field in pairs(model) do seen[field] = field end
        return seen.kind .. "_" .. seen.route .. "_" .. seen.data_hash
      end }]],
    })
    assert.equal("kind_route_data_hash", box:json("routes -p a").routes[1].view.catalog)
  end)
end)
