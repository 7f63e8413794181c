local testing = require("vlroute").testing

describe("a catalog by tag", function()
  local project = testing.project({
    models = { ["crm.people"] = { tags = { "pii" } }, ["crm.regions"] = {} },
    config = { environment_catalog_mapping = { ["^staging"] = "staging" } },
  })

  it("keeps tagged models apart", function()
    assert.same({ "published.crm.regions", "published_restricted.crm.people" }, project:views())
    assert.equal("published_restricted.crm__dev.people", project:view("crm.people", "dev"))
  end)

  it("keeps them apart in a mapped environment too", function()
    assert.same({ "staging.crm__staging.regions", "staging_restricted.crm__staging.people" }, project:views("staging"))
  end)
end)
