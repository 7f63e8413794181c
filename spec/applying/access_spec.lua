-- Short stories of views and their readers. The access oracle watches every statement of each.
local World = require("spec.lifecycle.access_world")
local tables = require("vlroute.base.tables")

-- At first ann reads one.s.a_base, and bob one.s.a_middle.
local function story(title, tell, setup)
  it(title, function()
    local fault = World.play(setup or { keeps_grants = true }, 0, function(world)
      local base, middle = world.views.a_base[1], world.views.a_middle[1]
      base.readers, middle.readers = { ann = true }, { bob = true }
      world:apply()
      tell(world, base, middle)
    end)
    assert(not fault, fault)
  end)
end

local function statements(run)
  return tables.map(run.done, function(done)
    return done.op .. " " .. done.name:match("[^.]*$")
  end)
end

local function is_protected(world, name)
  return world.warehouse.objects[name].is_protected
end

describe("a view that moves", function()
  story("has its readers at its new name before another view takes the old one", function(world, base, middle)
    base.name, middle.name = "a_1", "a_base"
    local expected = { "publish a_1", "grant a_1", "revoke a_base", "publish a_base", "grant a_base", "drop a_middle" }
    assert.same(expected, statements(world:apply()))
  end)

  story("keeps its old name from another view until it has its grants", function(world, base, middle)
    base.name, middle.name = "a_1", "a_base"
    assert.same({ "publish a_1" }, statements(world:apply({}, { on = "grant one.s.a_1" })))
    base.name, middle.name = "a_2", "a_3"
    assert.same(
      { "publish a_3", "grant a_3" },
      tables.slice(statements(world:apply({}, { on = "publish one.s.a_2" })), 1, 2)
    )
    assert.is_truthy(world.warehouse:may_read("ann", "one.s.a_base"))
  end)

  story("has a missing grant again before another view takes the name that it kept", function(world, base, middle)
    base.name = "a_1"
    world:apply({ keep_old = World.HOUR })
    world:revoke_by_hand("one.s.a_1", "ann")
    middle.name = "a_base"
    assert.same({}, statements(world:apply({}, { on = "grant one.s.a_1" })))
    assert.same({ "grant a_1", "revoke a_base", "publish a_base" }, tables.slice(statements(world:apply()), 1, 3))
  end)

  story("keeps its old name until its readers may use the new schema", function(world)
    world.teams.a.route = "three"
    assert.matches("could not be given the use of three.s", world:apply({}, { on = "use three" }).fault)
    world:janitor()
    assert.is_truthy(world.warehouse:may_read("ann", "one.s.a_base"))
    world:apply()
    assert.is_nil(world.warehouse.objects["one.s.a_base"])
  end)

  story("does not wait for a view that takes a name which it left long ago", function(world, base, middle)
    base.name = "a_1"
    world:apply({ keep_old = World.HOUR })
    base.name, middle.name = "a_middle", "a_base"
    assert.same({ "revoke a_base", "publish a_base", "grant a_base" }, tables.slice(statements(world:apply()), 1, 3))
  end)

  story("is published under a name at which another of its model's said the very same", function(world, base)
    base.key = "k1"
    assert.same({ "publish a_base" }, statements(world:apply()))
  end)

  story("takes its protection to a name that is in use", function(world, base, middle)
    world:protect("one.s.a_base")
    base.name, middle.name = "a_middle", "a_base"
    world:apply()
    assert.is_true(is_protected(world, "one.s.a_middle"))
  end)

  story("lends its protection to a kept old name that has to be made anew", function(world, base)
    world:protect("one.s.a_base")
    base.name = "a_1"
    world:apply({ keep_old = World.HOUR })
    world.warehouse.objects["one.s.a_base"], world.oracle.published["one.s.a_base"] = nil, nil
    assert.same({ "publish a_base", "grant a_base" }, statements(world:apply()))
    assert.is_true(is_protected(world, "one.s.a_base"))
  end)

  story("takes its protection along after a crash, and through a second move", function(world, base)
    world:protect("one.s.a_base")
    base.name = "a_1"
    world:apply({ keep_old = World.HOUR }, { on = "publish", kills = true })
    base.name = "a_2"
    world:apply()
    assert.is_true(is_protected(world, "one.s.a_2"))
  end)
end)

describe("a grant made by hand, where a publish loses grants,", function()
  local LOSES = { keeps_grants = false }

  story("stays revoked if somebody revokes it after a publish has failed", function(world, base)
    world:grant_by_hand("one.s.a_base", "dan")
    base.hide = { "x" }
    world:apply({}, { on = "publish" })
    world:revoke_by_hand("one.s.a_base", "dan")
    world:apply()
    assert.same({ ann = true }, world.warehouse.objects["one.s.a_base"].grants)
  end, LOSES)

  story("is given again after a crash, with a warning", function(world, base)
    world:grant_by_hand("one.s.a_base", "dan")
    base.hide = { "x" }
    world:apply({}, { on = "grant", kills = true })
    assert.matches("given again one.s.a_base: SELECT to dan", world:apply().warnings)
    assert.same({ ann = true, dan = true }, world.warehouse.objects["one.s.a_base"].grants)
  end, LOSES)
end)

describe("a principal that does not exist", function()
  story(
    "keeps no other reader from the use of a schema, and holds back no other view's move",
    function(world, _, middle)
      middle.readers, world.teams.a.route = { nobody = true }, "three"
      assert.matches("a grant on three.s.a_middle could not be given", world:apply().fault)
      assert.is_truthy(world.warehouse:may_read("ann", "three.s.a_base"))
      assert.is_nil(world.warehouse.objects["one.s.a_base"])
      assert.is_truthy(world.warehouse.objects["one.s.a_middle"])
    end
  )
end)

describe("a store that was recovered from marks", function()
  story("gives a view the comments that a crash had kept from it", function(world, base)
    base.column_descriptions = { id = "One" }
    world:apply({}, { on = "describe", kills = true })
    world:adopt()
    world.oracle.is_recovered = nil
    world:apply()
    assert.same({ id = "One" }, world.warehouse.objects["one.s.a_base"].comments)
  end, { keeps_grants = false })

  story(
    "takes the grants that are asked for as its own, though another project has applied first",
    function(world, base)
      base.hide = { "x" }
      world:adopt()
      world:set_columns("a_base", { "x", "y", "z" }, "prod")
      world:apply({ projects = { "b" } })
      world.oracle.is_recovered = nil
      world:apply()
      base.readers = {}
      world:apply()
      assert.same({}, world.warehouse.objects["one.s.a_base"].grants)
    end,
    { keeps_grants = true, point_at = "view" }
  )

  story("does not take a grant on a view that it takes over as its own", function(world)
    world:make_view("one.s.a_1", "a_base")
    world:grant_by_hand("one.s.a_1", "cat")
    world:adopt()
    world.oracle.is_recovered = nil
    local taken = { key = "k1", name = "a_1", readers = { cat = true } }
    table.insert(world.views.a_base, taken)
    world:apply({ take_over = true })
    taken.readers = {}
    world:apply()
    assert.is_truthy(world.warehouse:may_read("cat", "one.s.a_1"))
  end)

  story("gives back a grant that was lost when a view was being marked", function(world)
    world:grant_by_hand("one.s.a_base", "cat")
    world:adopt({ on = "grant one.s.a_base", kills = true })
    assert.same({ ann = true, cat = true }, world.warehouse.objects["one.s.a_base"].grants)
  end, { keeps_grants = false })

  story("is not rolled back to records that do not know a view's readers", function(world, base)
    base.hide = { "x" }
    world:adopt()
    world:apply({ projects = { "b" } })
    local recovered = world:revision()
    world.oracle.is_recovered = nil
    world:apply()
    assert.matches("who could read these views at apply 2 was lost.*one.s.a_base", world:rollback(recovered).fault)
    assert.is_truthy(world.warehouse:may_read("ann", "one.s.a_base"))
  end)
end)

describe("a saved plan", function()
  story("tells of a missing grant that it does not list", function(world)
    world:revoke_by_hand("one.s.a_base", "ann")
    assert.matches("one.s.a_base is left alone: it lacks a grant", world:apply({ is_saved = true }).warnings)
  end)
end)

describe("another project's view in a development environment", function()
  story("shows no column that only a later policy has seen, and hides", function(world)
    local passing = world.views.b_passing[1]
    passing.hide = { "x" }
    world:apply({ environment = "dev" })
    world:set_columns("a_base", { "x", "y", "z" }, "prod")
    passing.hide = { "x", "z" }
    world:apply()
    world:set_columns("a_base", { "x", "y", "z", "w" }, "dev")
    local run = world:apply({ environment = "dev", projects = { "a" } })
    assert.matches("two.s__dev.b_passing cannot be published: only its own project", run.warnings)
  end, { keeps_grants = true, point_at = "view" })
end)
