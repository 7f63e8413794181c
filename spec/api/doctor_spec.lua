local Database = require("spec.support.postgres")
local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local function doctor(box, arguments)
  local result = box:run("doctor --format json " .. (arguments or ""))
  local lines = tables.map(assert(json.decode(result.out), result.err).checks, function(check)
    return ("%s %s %s"):format(check.status, check.gateway or "-", check.catalog or check.subject)
  end)
  return lines, result
end

describe("doctor", function()
  local box = Sandbox.each()

  before_each(function()
    box:write({
      ["config.yaml"] = "gateways:\n  g: {connection: {type: duckdb, database: w.duckdb}, virtual_layer_catalog: pub}\n",
      ["models/m.sql"] = "MODEL (name s.m, kind FULL);\nSELECT 1 AS a",
    })
  end)

  it("tells catalogs that are there from those that an apply will make, and makes nothing", function()
    assert.same({ "ok - models", "ok g connection", "ok g pub", "ok g w", "ok - store" }, (doctor(box)))
    assert.matches("ok +g +catalog pub +an apply will make it", box:ok("doctor").out)
    assert.is_false(box:exists("w.duckdb") or box:exists("pub.duckdb") or box:exists(".vlroute/state"))
    box:ok("apply --yes")
    assert.matches("catalog pub +found\n.*with 1 environment", box:ok("doctor").out)
  end)

  it("fails for a catalog that cannot be made", function()
    box:edit("config.yaml", "pub", "system"):fails("doctor", 'gateway "g" has no catalog system')
  end)

  it("only warns of a gateway that no model needs", function()
    box:edit("config.yaml", "pub}\n", "pub}\n  idle: {connection: {type: mysql}}\n")
    local lines, result = doctor(box)
    assert.same({ "warning idle connection", 0 }, { lines[5], result.status })
  end)

  it("goes on to the connections when models cannot be loaded", function()
    local lines, result = doctor(box:write({ ["models/m.sql"] = "MODEL (" }))
    assert.same({ "error - models", "ok g connection", "ok - store" }, lines)
    assert.equal(1, result.status)
    assert.matches("models/m.sql:1", result.err)
  end)
end)

Database.describe("doctor on PostgreSQL", function()
  local box, db = Sandbox.each(), Database.each()

  it("tries each gateway, and the shared store", function()
    local config = "gateways:\n  a: {connection: %s}\n  b: {connection: %s}\nstate: {connection: %s}"
    box:write({
      ["config.yaml"] = config:format(db:connection(), db:connection({ password = "wrong" }), db:connection()),
      ["models/a.sql"] = "MODEL (name s.a, kind FULL);\nSELECT 1 AS a",
      ["models/b.sql"] = "MODEL (name s.b, kind FULL, gateway b);\nSELECT 1 AS a",
    })
    local lines, result = doctor(box)
    assert.same({ "ok - models", "ok a connection", "ok a " .. db.name, "error b connection", "ok - store" }, lines)
    assert.matches("config.yaml:3: cannot connect.*password authentication failed", result.err)
  end)
end)
