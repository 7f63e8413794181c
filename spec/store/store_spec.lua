local Sandbox = require("spec.support.sandbox")
local Store = require("vlroute.store")
local format = require("vlroute.state.format")
local migrations = require("vlroute.state.migrations")
local options = require("vlroute.api.options")
local projects = require("spec.support.projects")

local DATA = ".vlroute/state/data.mdb"

describe("the store", function()
  local box = Sandbox.each()

  local function open(purpose)
    return Store.open(
      options({ projects = { box.path }, state = box:file(".vlroute/state"), env = { USER = "ann" } }),
      nil,
      purpose
    )
  end

  before_each(function()
    box:write(projects.single("pub")):ok("apply --yes")
  end)

  it("is copied whole by export and import", function()
    box:ok("state export copy.json")
    box:ok("state import copy.json --state other")
    assert.equal(box:read("copy.json"), box:ok("state export --state other").out)
    assert.same({}, box:json("apply --yes --state other").actions)
  end)

  it("refuses an import with a field of the wrong type, however deep, and names it", function()
    local whole = box:ok("state export").out
    for field, edit in pairs({
      expires_at = { '"created_at":', '"expires_at":"soon","created_at":' },
      ["view.id"] = { '"view":{.-}', '"view":5' },
      ["table.site"] = { '"site":"store.duckdb"},"tags"', '"site":[]},"tags"' },
      ["routes.main"] = { '"routes":{.-}', '"routes":{"main":1}' },
      touched_at = { '"touched_at":%d+', '"touched_at":1.5' },
    }) do
      box:write({ ["copy.json"] = whole:gsub(edit[1], edit[2]) })
      box:fails("state import copy.json --state other", field .. " should be of type")
    end
  end)

  it("refuses an import that would lose records, or that is not whole", function()
    box:ok("state export copy.json")
    box:ok("apply dev --yes")
    box:fails("state import copy.json", "already holds records")
    local whole = box:read("copy.json")
    box
      :write({ ["copy.json"] = whole:sub(1, 500) })
      :fails("state import copy.json --state other", "copy.json:", "not valid JSON")
    box
      :write({ ["copy.json"] = whole:gsub('\n[^\n]*"snapshot/[^\n]*', "") })
      :fails("state import copy.json --state other", "lacks")
    box
      :write({ ["copy.json"] = whole:gsub('"format": 1', '"format": 99') })
      :fails("state import copy.json --state other", "newer")
    assert.is_false(box:exists("other/data.mdb"))
  end)

  local function assert_refused(fragment)
    local before = box:read(DATA)
    for _, command in ipairs({ "show", "plan", "apply --yes", "janitor --yes", "state export" }) do
      box:fails(command, ".vlroute/state", fragment)
    end
    assert.is_true(before == box:read(DATA))
  end

  it("refuses a newer format, and leaves it untouched", function()
    do
      local store <close> = open("a test")
      store:commit({ meta = { format = format.VERSION + 1, id = store.id } })
    end
    assert_refused("a newer vlroute")
  end)

  for what, damage in pairs({
    emptied = function()
      return ""
    end,
    ["cut short"] = function(bytes)
      return bytes:sub(1, 9000)
    end,
    overwritten = function(bytes)
      return ("x"):rep(#bytes)
    end,
    ["with its pages overwritten"] = function(bytes)
      return bytes:sub(1, 8192) .. ("\171"):rep(#bytes - 8192)
    end,
    ["with one letter changed"] = function(bytes)
      return (bytes:gsub('"catalog":"pub"', '"catalog":"pug"'))
    end,
  }) do
    it("refuses a file " .. what .. ", and leaves it untouched", function()
      box:write({ [DATA] = damage(box:read(DATA)) })
      assert_refused("damaged")
    end)
  end

  it("grows a full map, under a reader too", function()
    local changes, text = {}, ("x"):rep(100000)
    for i = 1, 400 do
      changes[format.DEFINITIONS .. i] = { query = text }
    end
    local store <close> = open("a test")
    store:commit(changes)
    assert.equal(text, store:get(format.DEFINITIONS .. 400).query)
    assert.equal(1, #box:json("show").routes)
  end)

  it("loses nothing when the disk is full", function()
    local before = box:ok("state export").out
    box:write({ ["models/e.sql"] = projects.model("s.e", ("SELECT '%s'"):format(("x"):rep(3000000)), "kind EMBEDDED") })
    local result = box:shell('ulimit -f 2000; exec "$VLROUTE" apply --yes')
    assert.equal(1, result.status)
    assert.matches("nothing that was stored is lost", result.err)
    assert.equal(before, box:ok("state export").out)
    box:ok("apply --yes")
  end)

  it("says who holds the lock, lets readers by, and lets --wait wait", function()
    local store = open("apply prod")
    for _, command in ipairs({
      "apply --yes",
      "janitor --yes",
      "invalidate dev",
      "rollback --yes",
      "apply --yes --wait 0.1",
    }) do
      box:fails(command, "locked: apply prod by ann@")
    end
    for _, command in ipairs({ "show", "routes", "plan", "history", "environments", "state export" }) do
      box:ok(command)
    end
    box:shell(
      '("$VLROUTE" apply dev --yes --wait 60s 2>err; echo $? >status.new; mv status.new status) >/dev/null 2>&1 & for _ in $(seq 3000); do grep -qs waiting err && break; sleep 0.02; done'
    )
    assert.is_false(box:exists("status"))
    store:close()
    assert.equal("0\n", box:shell("for _ in $(seq 3000); do [ -f status ] && break; sleep 0.02; done; cat status").out)
  end)

  it("reads an older format through its migrations, and writes it anew only when it next changes", function()
    finally(function()
      format.VERSION, migrations.STEPS[1] = 1, nil
    end)
    format.VERSION = 2
    migrations.STEPS[1] = function(records)
      records["environment/live"], records["environment/prod"] = records["environment/prod"], nil
    end
    do
      local store <close> = open("a test")
      assert.same({ "environment/live" }, select(2, store:scan(format.ENVIRONMENTS)))
      box:ok("show") -- still format 1 on disk
      store:commit({})
      assert.same({ "environment/live" }, select(2, store:scan(format.ENVIRONMENTS)))
    end
    box:fails("show", "format 2")
  end)
end)
