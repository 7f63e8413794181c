-- The page's data. .ci/checks/report tries the page itself in a browser.
local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")
local project = require("spec.cli.review.project")

describe("report", function()
  local box = Sandbox.each()

  before_each(function()
    project.write(box)
    box.env.VLROUTE_NOW = "2026-01-01T00:00:00Z"
  end)

  local function data_of(page)
    return assert(json.decode(page:match('<script id="data" type="application/json">(.-)</script>')))
  end

  it("writes one page that needs no other file, to standard output or to --out", function()
    local page = box:ok("report").out
    assert.equal("", box:ok("report --out page.html").out)
    assert.equal(page, box:read("page.html"))
    assert.matches("^<!doctype html>", page)
    for _, outside in ipairs({ " src=", " href=", "url(", "@import", "{{" }) do
      assert.is_nil(page:find(outside, 1, true), outside)
    end
    assert.same({}, box:views())
  end)

  it("holds the routes and the pending plan", function()
    box:ok("apply --yes")
    box:edit("config.yaml", "finance_published", "ledger")
    local data = data_of(box:ok("report").out)
    local revenue = data.models[3]
    assert.same({ "finance", "finance_physical", "ledger" }, { revenue.gateway, revenue.physical, revenue.published })
    assert.same({
      {
        kind = "move",
        gateway = "finance",
        model = "finance_physical.books.revenue",
        from = "finance_published.books.revenue",
        name = "ledger.books.revenue",
        reason = "moved",
      },
    }, data.plan.changes)
    assert.same(data, box:json("report"))
  end)

  it("shows the routes, and says why, when no plan can be made", function()
    box:edit("models/orders.sql", "kind FULL", "kind INCREMENTAL_BY_TIME_RANGE (time_column id)")
    local result = box:ok("report")
    local data = data_of(result.out)
    assert.is_nil(data.plan)
    assert.equal("sales_published.shop.orders", data.models[1].view)
    assert.matches("orders.sql", data.plan_errors[1], 1, true)
    assert.matches("warning: the report has no plan", result.err, 1, true)
  end)

  it("fails as routes does, and leaves an earlier page alone", function()
    box:write({ ["page.html"] = "earlier", ["models/odd.sql"] = project.model("shop.odd", "gateway nowhere") })
    box:fails("report --out page.html", "models/odd.sql:1", "nowhere")
    assert.equal("earlier", box:read("page.html"))
  end)

  it("keeps markup out of the page's own", function()
    local name, description = ('shop."%s"'):format(project.MARKUP), ("description '%s'"):format(project.MARKUP)
    box:write({ ["models/a.sql"] = project.model(name, description) })
    local page = box:ok("report").out
    assert.is_nil(page:find("<img", 1, true))
    assert.equal(name, data_of(page).models[1].name)
    assert.equal(project.MARKUP, data_of(page).models[1].description)
  end)

  it("holds no secret", function()
    local connection = "type: postgres, host: 127.0.0.1, port: 1, user: u, password: open-sesame, database: db"
    box:write({
      ["config.yaml"] = ("gateways: {sales: {connection: {%s}}}\nmodel_defaults: {dialect: postgres}"):format(
        connection
      ),
      ["models/revenue.sql"] = project.model("books.revenue", "description 'log in with open-sesame'"),
    })
    local page = box:ok("report").out
    assert.is_nil(page:find("open-sesame", 1, true))
    assert.equal("log in with ***", data_of(page).models[3].description)
  end)
end)
