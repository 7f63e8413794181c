local Client = require("vlroute.engines.http.client")
local HttpEngine = require("vlroute.engines.http.engine")
local StandIn = require("spec.engines.http.stand_in")
local json = require("vlroute.native.json")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

-- Its statements are paths.
local function engine_of(server, fields)
  local client = Client.new({ url = server.url, title = "Stand-in", retries = 0 })
  local engine = tables.merge(HttpEngine, { settings = { concurrent_tasks = 3 }, gateway = { name = "g" } }, fields)
  function engine:execute(path, execution)
    execution.handle = path
    return self:as_text(StandIn.fetch_json(client, { path = path }))
  end
  function engine:cancel(path)
    client:request({ method = "DELETE", path = path })
  end
  return engine
end

local function steps_of(count)
  local steps = {}
  for i = 1, count do
    steps[i] = { statements = { "/" .. i .. "/a", "/" .. i .. "/b" } }
  end
  return steps
end

local function always()
  return true
end

local function lines_of(server)
  return tables.map(server:requests(), function(request)
    return request.method .. " " .. request.path
  end)
end

describe("an engine over HTTP", function()
  it("keeps concurrent_tasks statements in flight, each step's in order", function()
    local server <close> = StandIn.start("return { body = '[]', together = 3 }")
    local steps, seen = steps_of(6), {}
    engine_of(server, { statement_timeout = 30 }):run(steps, always)
    for _, request in ipairs(server:requests()) do
      local step, letter = request.path:match("(%d)/(%l)")
      seen[tonumber(step)] = (seen[tonumber(step)] or "") .. letter
      assert.is_true(steps[tonumber(step)].done)
    end
    assert.same({ "ab", "ab", "ab", "ab", "ab", "ab" }, seen)
  end)

  it("has no more in flight than that, and ends the run at an outage", function()
    local server <close> = StandIn.start("return { status = 503 }")
    local steps, engine = steps_of(20), engine_of(server)
    assert.is_false(pcall(engine.run, engine, steps, always))
    assert.equal(3, #tables.filter(steps, function(step)
      return step.error
    end))
    assert.equal(6, #server:requests()) -- each with its cancellation
  end)

  it("gives rows as text", function()
    local rows = HttpEngine:as_text(json.decode('[["a", null, 9007199254740993, 1.5, false, [1]]]'))
    assert.same({ { "a", false, "9007199254740993", "1.5", "false", "[1]" } }, rows)
  end)

  it("cancels a statement that is late", function()
    local server <close> = StandIn.start("return request.method == 'GET' and 'silence' or {}")
    local steps = steps_of(1)
    engine_of(server, { statement_timeout = 0.3 }):run(steps, always)
    assert.equal("it had not ended after 0.3 seconds", steps[1].error)
    assert.same({ "GET /1/a", "DELETE /1/a" }, lines_of(server))
  end)

  it("cancels what is in flight at Ctrl-C, and starts nothing more", function()
    local server <close> = StandIn.start(([[
      if request.number == 3 then os.execute("kill -INT %d") end
      return request.method == "GET" and "silence" or {}]]):format((system.process())))
    local steps = steps_of(9)
    system.catch_interrupts(true)
    finally(function()
      system.catch_interrupts(false)
    end)
    engine_of(server):run(steps, always)
    assert.same(
      { "DELETE /1/a", "DELETE /2/a", "DELETE /3/a", "GET /1/a", "GET /2/a", "GET /3/a" },
      tables.keys(tables.set(lines_of(server)))
    )
    assert.same(steps_of(9), steps)
  end)

  it("refuses a concurrent_tasks that is no count", function()
    local engine = engine_of({ url = "http://warehouse.invalid" }, { settings = { concurrent_tasks = "many" } })
    assert.matches("concurrent_tasks of gateway", tostring(select(2, pcall(engine.run, engine, {}, always))))
  end)
end)
