local testing = require("vlroute").testing

describe("a physical catalog mapping", function()
  local project = testing.project({
    models = { ["raw_crm.people"] = {}, ["marts.sales"] = {}, ["archive.raw_old.events"] = {} },
  })

  it("moves the table and not the view", function()
    assert.equal("bronze", project:explain("raw_crm.people").table.catalog)
    assert.equal("published.raw_crm.people", project:view("raw_crm.people"))
  end)

  it("leaves other schemas, and names that have a catalog", function()
    assert.equal("physical", project:explain("marts.sales").table.catalog)
    assert.equal("archive", project:explain("raw_old.events").table.catalog)
  end)
end)
