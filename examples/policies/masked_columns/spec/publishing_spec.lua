local testing = require("vlroute").testing

describe("masked columns", function()
  local project = testing.project({
    gateways = { prod = { virtual_layer_catalog = "published", publish = { exclude = { "*.drafts" } } } },
    files = {
      ["dbt_project.yml"] = "{name: shop, profile: shop}",
      ["profiles.yml"] = "shop: {target: prod, outputs: {prod: {type: duckdb, path: physical.duckdb, schema: a}}}",
      ["models/people.sql"] = "select 1 as id, 'a@b' as email, '555' as phone",
      ["models/drafts.sql"] = "select 'a@b' as email",
      ["models/dates.sql"] = "select 1 as id",
      ["models/schema.yml"] = [[
models:
  - name: people
    columns: [{name: id, tags: [key]}, {name: email, tags: [pii]}, {name: phone, config: {tags: [pii]}}]
  - name: drafts
    columns: [{name: email, tags: [pii]}]
]],
    },
  })

  it("are those tagged pii", function()
    assert.same({ email = "'***'", phone = "'***'" }, project:published("a.people")[1].replace)
    assert.is_nil(project:published("a.dates")[1].replace)
  end)

  it("bring back no model that `publish` leaves out", function()
    assert.same({ "published.a.dates", "published.a.people" }, project:views())
  end)
end)
