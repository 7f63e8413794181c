local testing = require("vlroute").testing

describe("checks.lua", function()
  local project = testing.project({
    models = {
      ["sales.orders"] = { tags = { "example" }, owner = "sales" },
      ["sales.samples"] = { tags = { "example" } },
    },
  })

  it("wants an owner in prod", function()
    assert.same({ "samples has no owner" }, (project:problems()))
  end)

  it("lets a development environment do without", function()
    assert.same({}, (project:problems("dev")))
  end)
end)
