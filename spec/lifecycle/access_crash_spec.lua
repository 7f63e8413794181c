-- One apply that changes views, shapes and grants at once, cut short at each of its statements and commits in turn.
local World = require("spec.lifecycle.access_world")
local granting = require("vlroute.applying.granting")
local tables = require("vlroute.base.tables")

local function view(key, name, readers, shape)
  return tables.merge({ key = key, name = name, readers = tables.words(readers) }, shape)
end

local function prepare(world)
  world.views.a_base = {
    view("main", "a_base", "ann bob", { hide = { "x" } }),
    view("k1", "a_1", "cat", { where = "id <> 1" }),
  }
  world.views.a_middle = { view("main", "a_middle", "ann", { columns = { "id" } }) }
  world.views.b_base = {}
  world.views.b_passing = { view("main", "b_passing", "bob", { replace = { y = "NULL" } }) }
  world:apply()
  world:grant_by_hand("one.s.a_base", "dan")
  world:protect("one.s.a_1")
  world:set_columns("a_base", { "x", "y", "z" }, "prod")
  world.views.a_base = {
    view("main", "a_base", "ann cat", { hide = { "y" }, column_descriptions = { id = "One" } }),
    view("k1", "a_2", "cat", { where = "id <> 2" }),
  }
  world.views.a_middle = { view("main", "a_1", "ann", { hide = { "x" } }) }
end

local OPTIONS = { projects = { "a" }, keep_old = World.HOUR }

-- Gives how many points there are, and the first fault.
local function cut_short_everywhere(setup, kills)
  for point = 1, math.huge do
    local is_reached
    local fault = World.play(setup, point, function(world)
      prepare(world)
      is_reached = world:apply(OPTIONS, { at = point, kills = kills }).points >= point
      assert(world:apply(OPTIONS).result)
    end)
    if fault or not is_reached then
      return point - 1, fault
    end
  end
end

describe("an apply of views, shapes and grants harms no reader, and is finished by the next,", function()
  for _, case in ipairs({
    { "where a publish loses grants", { keeps_grants = false } },
    { "where a publish keeps grants, on SQLMesh's tables", { keeps_grants = true, point_at = "view" } },
    { "where a publish keeps grants #slow", { keeps_grants = true } },
    { "where a publish loses grants, on SQLMesh's tables #slow", { keeps_grants = false, point_at = "table" } },
  }) do
    for trouble, kills in tables.sorted({ ["killed at any point"] = true, ["if any statement fails"] = false }) do
      it(("%s, %s"):format(trouble, case[1]), function()
        local points, fault = cut_short_everywhere(case[2], kills)
        assert(not fault, fault)
        assert.is_true(points >= 15)
      end)
    end
  end

  it("but not unless the store has the grants that a publish will lose", function()
    local records = granting.records
    finally(function()
      granting.records = records
    end)
    function granting.records(...)
      local changes = records(...)
      for key, record in pairs(changes) do
        changes[key] = record and { id = record.id, asked = record.asked, given = record.given }
      end
      return changes
    end
    local _, fault = cut_short_everywhere({ keeps_grants = false }, true)
    assert.matches('one.s.a_base has the readers %["ann","cat"%], and not %["ann","cat","dan"%]$', fault)
  end)
end)
