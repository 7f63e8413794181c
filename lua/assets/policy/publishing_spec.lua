local testing = require("vlroute").testing

describe("publishing.lua", function()
  it("lets analysts read a tagged model, and no other", function()
    local project = testing.project({
      models = { ["sales.orders"] = {}, ["sales.samples"] = { tags = { "example" }, owner = "sales" } },
    })
    assert.matches('GRANT SELECT ON %S+"samples" TO "analysts"', project:sql())
    assert.not_matches('"orders" TO', project:sql())
  end)

  -- For the hooks `views` and `grants`: project:views() gives the names, and project:sql() the columns and grants.
end)
