local testing = require("vlroute").testing

describe("publishing.lua", function()
  it("lets analysts read a tagged model, and no other", function()
    local project = testing.project({
      models = { ["sales.orders"] = {}, ["sales.samples"] = { tags = { "example" }, owner = "sales" } },
    })
    assert.matches('GRANT SELECT ON "published"."sales"."samples" TO "analysts"', project:sql(), 1, true)
    assert.not_matches('"orders" TO', project:sql(), 1, true)
  end)
end)
