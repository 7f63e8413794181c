-- One seeded history of views, shapes and grants: what the teams change, what others do by hand, and what goes wrong.
local Oracle = require("spec.lifecycle.access_oracle")
local Owner = require("spec.lifecycle.owner")
local World = require("spec.lifecycle.access_world")
local pick = require("spec.lifecycle.history_runner").pick
local tables = require("vlroute.base.tables")

local STEPS, PRINCIPALS, KEYS = 10, { "ann", "bob", "cat", "dan" }, { "main", "k1", "k2" }

local function one_in(count)
  return math.random(count) == 1
end

local function other_than(all, taken)
  local free = tables.filter(all, function(item)
    return not taken[item]
  end)
  return free[1] and pick(free)
end

local function views_of(world, project)
  local all = {}
  for _, model in ipairs(World.MODELS) do
    tables.extend(all, Owner.project(model) == project and world.views[model] or {})
  end
  return all
end

local function used(views, field)
  return tables.set(tables.map(views, function(view)
    return view[field]
  end))
end

local function free_name(world, project)
  local names = tables.map({ "base", "1", "2", "3", "4" }, function(name)
    return project .. "_" .. name
  end)
  return other_than(names, used(views_of(world, project), "name"))
end

-- What the teams change. Each edit gets a model, its project, and one of its views if it has any.

local EDITS = {}

function EDITS.shape(world, model, _, view)
  local column = pick(world.files[World.PARENTS[model] or model].columns)
  view.columns, view.hide, view.replace = nil, nil, nil
  local field = pick({ "columns", "hide", "hide", "replace", false })
  if field then
    view[field] = field == "columns" and { "id", column } or field == "hide" and { column } or { [column] = "NULL" }
  end
end

function EDITS.filter(_, _, _, view)
  view.where = pick({ "id <> 1", "id <> 2", false }) or nil
end

function EDITS.describe(_, _, _, view)
  view.column_descriptions = pick({ { id = "One" }, { id = "Two" }, false }) or nil
end

function EDITS.reader(_, _, _, view)
  local principal = pick(PRINCIPALS)
  view.readers = tables.merge(view.readers)
  view.readers[principal] = not view.readers[principal] or nil
end

-- A view is opened up for a new reader, and its old ones are sent away.
function EDITS.hand_over(world, model, project, view)
  view.readers = { [pick(PRINCIPALS)] = true }
  EDITS[pick({ "shape", "filter" })](world, model, project, view)
end

function EDITS.add(world, model, project)
  local view = { key = other_than(KEYS, used(world.views[model], "key")), name = free_name(world, project) }
  if view.key and view.name then
    table.insert(world.views[model], view)
    EDITS.hand_over(world, model, project, view)
  end
end

function EDITS.remove(world, model, _, view)
  world.views[model] = tables.filter(world.views[model], function(other)
    return other ~= view
  end)
end

function EDITS.rename(world, _, project, view)
  view.name = free_name(world, project) or view.name
end

function EDITS.rekey(world, model, _, view)
  view.key = other_than(KEYS, used(world.views[model], "key")) or view.key
end

function EDITS.swap(world, _, project, view)
  local other = pick(views_of(world, project))
  view.name, other.name = other.name, view.name
end

-- It takes the name of another view, which moves on.
function EDITS.displace(world, model, project, view)
  local other = pick(views_of(world, project))
  local name = other.name
  EDITS.rename(world, model, project, other)
  view.name = other.name ~= name and name or view.name
end

function EDITS.route(world, _, project)
  world.teams[project].route = pick(World.ROUTES)
end

function EDITS.publish(world, model, project)
  local field = pick({ "include", "exclude", "reader", "reader" })
  local team = world.teams[project]
  team[field] = not team[field] and (field == "reader" and pick(PRINCIPALS) or model) or nil
end

-- A table gains, loses or renames a column.
function EDITS.columns(world, model)
  model = World.PARENTS[model] or model
  local columns = tables.join(world.files[model].columns)
  local new, how = other_than({ "w", "x", "y", "z" }, tables.set(columns)), pick({ "gain", "gain", "lose", "rename" })
  if how == "rename" and new or how == "lose" and columns[2] then
    table.remove(columns, math.random(#columns))
  end
  columns[#columns + 1] = how ~= "lose" and new or nil
  world:set_columns(model, columns, pick({ "prod", "prod", "dev" }))
end

-- What others do by hand, to one of the published views.

local MEDDLING = {}

-- A grant that vlroute is giving or has given is the same thing in the warehouse, so nobody could tell them apart.
function MEDDLING.grant(world, name, view)
  local principal = other_than(PRINCIPALS, tables.merge(world.was_asked[name], view.grants))
  if principal then
    world:grant_by_hand(name, principal)
  end
end

function MEDDLING.revoke(world, name, view)
  if next(view.grants) then
    world:revoke_by_hand(name, pick(tables.keys(view.grants)))
  end
end

function MEDDLING.protect(world, name)
  world:protect(name)
end

function MEDDLING.make_view(world)
  local project = pick({ "a", "b" })
  local model, name = project .. "_base", free_name(world, project)
  local whole = name and ("%s.s.%s"):format(world.teams[project].route, name)
  local key = other_than(KEYS, used(world.views[model], "key"))
  if key and whole and not world.warehouse.objects[whole] and not world.was_asked[whole] then
    world:make_view(whole, model)
    world:grant_by_hand(whole, pick(PRINCIPALS))
    table.insert(world.views[model], { key = key, name = name, readers = { [pick(PRINCIPALS)] = true } })
  end
end

local CHANGES = tables.matches(
  [[shape shape filter describe reader reader reader hand_over hand_over add add remove rename rename rekey swap displace
  route publish columns columns columns grant grant revoke protect protect make_view]],
  "%S+"
)

local function change(world, what)
  local model = pick(World.MODELS)
  local views, names = world.views[model], tables.keys(world.oracle.published)
  if EDITS[what] then
    EDITS[views[1] and what or "add"](world, model, Owner.project(model), views[1] and pick(views))
  elseif names[1] then
    local name = pick(names)
    MEDDLING[what](world, name, world.warehouse.objects[name])
  end
end

-- The teams stop naming the columns that have gone.
local function correct_policies(world, environment)
  for _, model in ipairs(World.MODELS) do
    for _, view in ipairs(world.views[model]) do
      if not Oracle.columns(view, world:columns_in(environment, model, world.files)) then
        view.columns, view.hide, view.replace, view.where = nil, nil, nil, "id <> 3"
      end
    end
  end
end

local function trouble()
  return one_in(3) and { at = math.random(pick({ 4, 10, 25 })), kills = one_in(2) } or nil
end

local ACTS = {}

function ACTS.apply(world)
  local options = {
    environment = pick({ "prod", "prod", "prod", "dev" }),
    projects = pick({ { "a", "b" }, { "b", "a" }, { "a" }, { "a" }, { "b" } }),
    keep_old = one_in(3) and World.HOUR or nil,
    republish = one_in(8) or nil,
    take_over = world.has_handmade and not one_in(4) or nil,
    inspect = one_in(2) or nil,
    is_saved = one_in(5) or nil,
  }
  if not one_in(4) then
    correct_policies(world, options.environment)
  end
  world:apply(options, trouble())
end

function ACTS.rollback(world)
  world:rollback(pick(tables.keys(world.history)), trouble())
end

function ACTS.janitor(world)
  world:janitor(trouble())
end

-- One project may apply while the other is known only from its marks.
function ACTS.adopt(world)
  correct_policies(world, "prod")
  world:adopt(trouble())
  if one_in(2) then
    change(world, "columns")
    world:apply({ projects = { pick({ "a", "b" }) }, take_over = true, republish = one_in(2) or nil })
  end
  world.oracle.is_recovered = nil
  for _, environment in ipairs({ "prod", world.oracle.states.dev and "dev" }) do
    correct_policies(world, environment)
    Oracle.check(world:apply({ environment = environment, take_over = true }).result, "it was refused")
  end
end

local function story(world)
  for _, what in ipairs({ "add", "add", "hand_over", "hand_over", "reader", "reader", "shape" }) do
    change(world, what)
  end
  world:apply()
  for _ = 1, STEPS do
    for _ = 1, math.random(0, 4) do
      change(world, pick(CHANGES))
    end
    ACTS[one_in(20) and "adopt" or pick({ "apply", "apply", "apply", "apply", "apply", "apply", "rollback", "janitor" })](
      world
    )
  end
end

-- Gives nothing if the history holds, and else how it went.
return function(seed)
  math.randomseed(seed)
  local setup = { keeps_grants = seed % 2 == 0, point_at = seed % 4 > 1 and pick({ "view", "table" }) or nil }
  setup.is_forward_only = setup.point_at and one_in(3)
  return World.play(setup, seed, story)
end
