local amend = require("vlroute.planning.repairs")
local copy = require("vlroute.policy.readonly").copy
local planning = require("vlroute.planning")
local records = require("spec.planning.records")
local tables = require("vlroute.base.tables")

local actions, prod, snapshot, target = records.actions, records.prod, records.snapshot, records.target

-- Every call in this file also proves that the planner leaves its arguments as they were.
local function purely(work, ...)
  local before = copy({ ... })
  local plan, found = work(...)
  assert.same(before, { ... })
  return plan, tables.map(found, function(problem)
    return problem.severity .. ": " .. problem.message
  end)
end

local function plan(wanted, stored, given)
  return purely(planning.plan, wanted, stored, given or {})
end

describe("the planner", function()
  local m = snapshot("m", 1, "pub.m")

  it("builds and publishes what is new, and has nothing to do for what is stored", function()
    assert.same({ "build store.m1: new", "publish pub.m: new" }, actions(plan(target(m), prod())))
    local same = plan(target(m), prod(m))
    assert.same({ {}, {}, { [m.id] = 3 } }, { actions(same), same.changed, same.revisions })
  end)

  it("takes a table that another environment has built", function()
    local made = plan(target(snapshot("m", 2, "pub.m")), prod(m), { tables = { ["store.m2"] = { is_ready = true } } })
    assert.same({ "publish pub.m: new table" }, actions(made))
    assert.same({ { m.id }, { [m.id] = 4 } }, { made.changed, made.revisions })
  end)

  it("moves a view without a build, and keeps the old name if asked", function()
    local moved = target(snapshot("m", 1, "new.m"))
    assert.same({ "publish new.m: moved", "demote pub.m: moved" }, actions(plan(moved, prod(m))))
    local kept = plan(moved, prod(m), { keeping = { now = 0, asked = 99 } })
    assert.same({ "publish new.m: moved", "publish pub.m: old name kept" }, actions(kept))
    assert.equal(99, kept.former["pub.m"].keep_until)
  end)

  it("counts a change of provenance alone as no change", function()
    local noted = plan(target(tables.merge(m, { provenance = { node = "n" } })), prod(m))
    assert.same({ {}, { m.id } }, { noted.changed, noted.annotated })
  end)

  it("sees a field that has gone", function()
    assert.same({ m.id }, plan(target(m), prod(tables.merge(m, { owner = "ann" }))).changed)
  end)

  it("refuses another environment's view", function()
    local _, found = plan(target(m), prod(), { claims = { ["pub.m"] = "dev" } })
    assert.same({ "error: the view pub.s.m belongs to environment dev" }, found)
  end)

  it("sets aside a demotion that cannot be reached, and keeps its record", function()
    local made, found = plan(target(), prod(m), {
      why_unreachable = function()
        return "it is gone"
      end,
    })
    assert.same({ {}, { "pub.m" } }, { actions(made), tables.keys(made.former) })
    assert.same({ "warning: it is gone, so this stays to be done:" }, found)
  end)

  describe("with several views of a model", function()
    local both = snapshot("m", 1, "pub.m", "short=pub.n")

    it("builds once and publishes each", function()
      local expected = { "build store.m2: changed", "publish pub.m: new table", "publish pub.n: new table" }
      assert.same(expected, actions(plan(target(snapshot("m", 2, "pub.m", "short=pub.n")), prod(both))))
    end)

    it("tells them apart by key: one comes, moves or goes alone", function()
      assert.same({ "publish pub.n: new" }, actions(plan(target(both), prod(m))))
      local renamed = target(snapshot("m", 1, "pub.m", "short=pub.o"))
      assert.same({ "publish pub.o: moved", "demote pub.n: moved" }, actions(plan(renamed, prod(both))))
      assert.same(
        { "demote pub.n: removed" },
        actions(plan(target(m), prod(both), { keeping = { now = 0, asked = 99 } }))
      )
    end)

    it("has a model wait for the view whose name it takes", function()
      local made = plan(target(snapshot("m", 1, "pub.m", "short=pub.o"), snapshot("n", 1, "pub.n")), prod(both))
      assert.same({ holds = { "store.m1" }, displaces = m.id, key = "short" }, made.pending["pub.n"])
    end)
  end)

  describe("with what was seen in the warehouse", function()
    local function amended(given, seen, is_fixed)
      local none = {
        store_id = "own",
        listed = {},
        faults = {},
        lost = {},
        objections = {},
        kept = {},
        grants = {},
        old_names = {},
      }
      return purely(amend, given, tables.merge(none, seen), { is_fixed = is_fixed, forbids_repairs = is_fixed })
    end
    local BUILT = { type = "table", mark = { store = "other", data_hash = m.data_hash } }

    it("leaves out a build whose table is there", function()
      local made = amended(plan(target(m), prod()), { listed = { ["store.m1"] = BUILT } })
      assert.same({ { "publish pub.m: new" }, 1 }, { actions(made), #made.found })
    end)

    it("repairs a lost table and a missing view, unless the plan was reviewed", function()
      local seen =
        { lost = { ["store.m1"] = true }, kept = { ["pub.m"] = { ailment = "missing", detail = "it is gone" } } }
      local given = plan(target(m), prod(m))
      assert.same(
        { "build store.m1: repair: missing", "publish pub.m: repair: missing" },
        actions(amended(given, seen))
      )
      local fixed, found = amended(given, seen, true)
      assert.same({ {}, { "warning: pub.s.m is left alone: it is gone" } }, { actions(fixed), found })
    end)

    it("objects to replacing what bears no mark", function()
      local listed = { ["store.m1"] = BUILT, ["pub.m"] = { type = "view" } }
      local made, found = amended(plan(target(m), prod()), { listed = listed })
      assert.same({ {}, { "error: objects that vlroute did not make are in the way" } }, { actions(made), found })
    end)
  end)
end)
