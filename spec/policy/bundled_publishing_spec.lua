local Inputs = require("vlroute.base.inputs")
local Layer = require("vlroute.policy.layer")
local tables = require("vlroute.base.tables")

describe("the bundled publishing.lua", function()
  local publishing = Layer.new("bundled", nil, Inputs.new({})):hooks("publishing")
  local ORDERS = { route = "pub", schema = "Marts", name = "orders", path = "models/marts/eu/orders.sql" }

  -- Its access level and grants are an error to read, unless they are given.
  local function model(fields)
    return setmetatable(tables.merge(ORDERS, { tags = { daily = true, PII_high = true } }, fields), {
      __index = function(_, key)
        error(key .. " is not known")
      end,
    })
  end

  local function views(publish, fields)
    return publishing.views(model(fields), { gateway = { publish = publish } })
  end

  local function matches(pattern, fields)
    local is_included = #views({ include = { pattern } }, fields) == 1
    assert.equal(is_included, #views({ exclude = { pattern } }, fields) == 0)
    return is_included
  end

  it("gives one view by default, and none for an empty include", function()
    assert.same({ { key = "main", catalog = "pub", schema = "Marts", name = "orders" } }, (views(nil)))
    assert.equal(1, #views({ owner_grants = true }))
    assert.same({}, (views({ include = {} })))
  end)

  it("lets exclude beat include, and names the pattern", function()
    assert.equal("publish.include has marts.*", select(2, views({ include = { "a.*", "marts.*" } })))
    assert.same({ {}, "publish.exclude has tag:daily" }, { views({ include = { "*" }, exclude = { "tag:daily" } }) })
    assert.same({ {}, "nothing in publish.include matches: [a.*, b.*]" }, { views({ include = { "a.*", "b.*" } }) })
  end)

  it("matches the whole of a name, tag or path, in any case", function()
    for pattern in
      ([[* marts.* MARTS.ORDERS *.orders m*s.*d*s marts.order? **.*s* tag:pii_* tag:DAILY path:models/marts
      path:./models/marts/ path:models/*.sql path:*/eu path:models/marts/eu/orders.sql path:.]]):gmatch("%S+")
    do
      assert.is_true(matches(pattern), pattern)
    end
    for pattern in
      ([[marts.order arts.* marts.orders? marts.orders*s marts.%a* marts.[o]rders marts.o-rders tag:pii
      tag:marts.* path:models/mart path:marts path:models/*.py]]):gmatch("%S+")
    do
      assert.is_false(matches(pattern), pattern)
    end
    assert.is_false(matches("a.b", { schema = "", name = "axb" }))
    assert.is_true(matches("*.^a+(b)%$", { name = "^a+(b)%$" }))
  end)

  it("takes a letter beyond ASCII as one letter, in any case", function()
    assert.is_true(matches("*.gr??e", { name = "größe" }))
    assert.is_false(matches("*.gr???e", { name = "größe" }))
    assert.is_true(matches("*.état civil", { name = "ÉTAT CIVIL" }))
  end)

  it("finishes on a pattern of many stars that nearly matches", function()
    assert.is_false(matches(("*a"):rep(60) .. "*b", { name = ("a"):rep(200) }))
  end)

  it("reads the access level only if nothing else decides", function()
    assert.is_true(matches("access:public", { access = "public" }))
    assert.is_false(matches("access:public", { access = "protected" }))
    assert.equal(1, #views({ include = { "access:public", "tag:daily" } }))
    assert.equal(0, #views({ include = { "access:public" }, exclude = { "access:private", "tag:daily" } }))
    assert.equal(0, #views({ include = { "a.*" }, exclude = { "access:private" } }))
    assert.error_matches(function()
      views({ include = { "marts.*" }, exclude = { "access:private" } })
    end, "access is not known")
  end)

  it("grants the gateway's in prod, and the model's own anywhere if asked to", function()
    local function grants(publish, is_prod, own)
      local ctx = { gateway = { publish = publish }, environment = { is_prod = is_prod } }
      return publishing.grants({ model = model({ grants = own }) }, ctx)
    end
    local own = { SELECT = { "cy", "al" }, insert = {} }
    local both = { grants = { select = { "bo", "cy" } }, owner_grants = true }
    assert.same({}, grants(nil, true))
    assert.same(both.grants, grants({ grants = both.grants }, true))
    assert.same({}, grants({ grants = both.grants }, false))
    assert.same({ select = { "al", "bo", "cy" } }, grants(both, true, own))
    assert.same({ select = { "al", "cy" } }, grants(both, false, own))
  end)
end)
