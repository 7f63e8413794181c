local Sandbox = require("spec.support.sandbox")
local facts = require("spec.owners.facts")
local hook = require("spec.support.policies").hook
local json = require("vlroute.native.json")
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

local PARENTS = [=[
local vlroute = require("vlroute")
local names, found = {}, {}
for _, model in ipairs(vlroute.load({ stored = arg[1] == "stored" }).models) do
  names[model.id] = model.model.name
  for i, id in ipairs(model.parents) do
    found[names[model.id]] = (i > 1 and found[names[model.id]] .. " " or "") .. names[id]
  end
end
print(vlroute.json.encode(found))
]=]

local LINKS = {
  audited = "regions",
  customers = "raw_people",
  history = "orders",
  keyed = "regions",
  latest = "items_v2",
  orders = "customers passing",
  passing = "customers",
  pinned = "items_v1",
  scored = "orders",
}

describe("a dbt model's lineage", function()
  local box = Sandbox.each()

  local function parents(arguments)
    return json.decode(box:write({ ["parents.lua"] = PARENTS }):ok("run parents.lua " .. (arguments or "")).out)
  end

  local function reached(arguments)
    return tables.map(box:json("run impact " .. arguments).views, function(item)
      return item.view.name
    end)
  end

  local function with_two_models(files)
    box:write(projects.shop(tables.merge({
      ["models/customers.sql"] = "select 1",
      ["models/orders.sql"] = "select * from {{ ref('customers') }}",
      ["models/e.yml"] = "exposures: [{name: weekly, type: dashboard, owner: {name: Ann}, depends_on: [ref('orders')]}]",
      ["m.json"] = projects.manifest({
        ["model.shop.customers"] = {},
        ["model.shop.orders"] = { depends_on = { nodes = { "model.shop.customers" } } },
        ["exposure.shop.weekly"] = {
          type = "dashboard",
          owner = { name = "Ann" },
          depends_on = { nodes = { "model.shop.orders" } },
        },
      }),
    }, files)))
  end

  it("follows versions, packages, sources, hooks, foreign keys and ephemeral models", function()
    box:write(projects.LINKED)
    assert.same(LINKS, parents())
  end)

  it("is the same in the manifest that dbt writes #slow", function()
    if not facts.run(box:write(projects.LINKED), "dbt parse --target prod") then
      return pending("dbt is not installed")
    end
    assert.same(LINKS, parents("--dbt-manifest target/manifest.json"))
  end)

  for _, manifest in ipairs({ "", " --dbt-manifest m.json" }) do
    it("S42: serves impact and graph" .. manifest, function()
      with_two_models()
      assert.same({ "customers", "orders" }, reached("customers" .. manifest))
      assert.matches(
        "dashboard weekly  reads wh.s.orders; owner Ann",
        box:ok("run impact customers" .. manifest).out,
        1,
        true
      )
      assert.matches("m1 --> m2", box:ok("run graph" .. manifest).out, 1, true)
    end)
  end

  it("passes through a model that a policy leaves out, and follows one that it renames", function()
    with_two_models({
      ["models/late.sql"] = "select * from {{ ref('orders') }}",
      ["policies/dbt.lua"] = hook(
        "import",
        "return model.name ~= 'orders' and { schema = 's', name = 'x_' .. model.name }"
      ),
    })
    assert.same({ x_late = "x_customers" }, parents())
    assert.equal("weekly", box:json("run impact x_customers").exposures[1].name)
  end)

  it("leads from a source to the model whose published view that names, even in a circle", function()
    with_two_models({
      ["models/customers.sql"] = "select * from {{ source('shared', 'orders') }}",
      ["models/s.yml"] = "sources: [{name: shared, database: PUB, schema: s, tables: [{name: orders}]}]",
    })
    assert.same({ customers = true, orders = true }, tables.set(reached("wh.s.orders")))
  end)

  it("gives a check the tables that a query names, or an error", function()
    box:write(projects.LINKED)
    local body =
      "for _, read in ipairs(model.reads) do return model.model.name == 'orders' and { #model.reads .. read.name } or {} end"
    box:write({ ["policies/checks.lua"] = hook("check", body) }):fails("check", "2customers")
    box:write({ ["models/orders.sql"] = "\nselect {{ ref('other_project', 'x') }}" })
    box:fails("check", "models/orders.sql", "cannot know what wh.s.orders reads", "dbt parse")
  end)

  it("says where the files may not tell all", function()
    with_two_models({ ["models/odd.sql"] = "select * from {{ ref('other_project', 'x') }}" })
    assert.matches("do not tell all that wh.s.odd reads", box:ok("run impact customers").err, 1, true)
    assert.matches("do not tell all that wh.s.odd reads", box:ok("run graph").err, 1, true)
    assert.equal("", box:ok("run impact odd").err)
  end)

  it("is stored, and changes no plan when it comes or goes", function()
    with_two_models()
    box:sql("CREATE SCHEMA wh.s; CREATE TABLE wh.s.customers (id INT); CREATE TABLE wh.s.orders (id INT)", "wh.duckdb")
    box:ok("apply --yes")
    assert.same({ "customers", "orders" }, reached("customers --stored"))
    assert.equal("Ann", box:json("run impact customers --stored").exposures[1].owner.name)
    local export = box:ok("state export").out
    local bare, count = export:gsub('"lineage":', '"was_lineage":'):gsub('"exposures":', '"was_exposures":')
    assert.equal(1, count)
    bare = json.decode(bare)
    local function strip(value)
      if type(value) == "table" then
        value.was_lineage, value.was_exposures = nil, nil
        for _, inner in pairs(value) do
          strip(inner)
        end
      end
    end
    strip(bare)
    box:write({ ["bare.json"] = json.encode(bare) }):ok("state import bare.json --state older")
    assert.same({ "customers" }, reached("customers --stored --state older"))
    box:ok("plan --exit-code --state older")
    assert.same({}, box:json("apply --yes --state older").actions)
    assert.same({ "customers", "orders" }, reached("customers --stored --state older"))
  end)
end)
