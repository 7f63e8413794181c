-- Who may see what. It knows what the teams asked for and what the warehouse holds, and nothing of how vlroute works.
--
-- A state is an environment's `models` by name, and its `kept` old names. A model has its `route`, its `views` as the
-- policy gives them, each with its `readers`, and the columns that were `known` when its own project applied it.
-- A definition is one such view under its whole name, with its `model` and the `id` that it keeps through a move.
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local Oracle = {}
Oracle.__index = Oracle

local NONE = {}

local function check(condition, template, ...)
  if not condition then
    error(template:format(...), 0)
  end
end
Oracle.check = check

function Oracle.new(warehouse)
  return setmetatable({
    warehouse = warehouse,
    states = {}, -- by environment
    published = {}, -- by name: the definition that it was last published from
    by_hand = {}, -- by name and principal: "surely", or "perhaps" where nobody could tell it from vlroute's
    lost = {}, -- by name: the principals whose grants a publish has lost
    sent_away = {}, -- by name: the principals whose grants somebody has revoked by hand
    protected = {}, -- ids of the views that somebody protected
  }, Oracle)
end

function Oracle.hides(view)
  return view.columns or view.hide or view.replace or view.where
end

-- By name.
function Oracle.definitions(environment, state)
  local all, by_id = {}, {}
  for name, model in pairs(state and state.models or NONE) do
    for _, view in ipairs(model.has_views and model.views or NONE) do
      local id, schema = ("%s %s %s"):format(environment, name, view.key), environment == "prod" and "s" or "s__dev"
      local whole = ("%s.%s.%s"):format(model.route, schema, view.name)
      by_id[id] = tables.merge(view, { id = id, model = name, known = model.known, whole = whole })
      by_id[id].is_vague, all[whole] = model.is_vague, by_id[id]
    end
  end
  for name, kept in pairs(state and state.kept or NONE) do
    all[name] = all[name] or by_id[kept.id] and tables.merge(by_id[kept.id], kept, { is_kept = true })
  end
  return all, by_id
end

-- The state that these models lead to. With `keeps_old`, a name that a view leaves goes on serving it.
function Oracle:next_state(environment, models, keeps_old)
  local state = { models = models, kept = {} }
  local claimed, by_id = Oracle.definitions(environment, state)
  for name, before in pairs(Oracle.definitions(environment, self.states[environment])) do
    if (before.is_kept or keeps_old) and by_id[before.id] and not claimed[name] then
      state.kept[name] = { id = before.id, is_optional = before.is_optional }
    end
  end
  return state
end

-- The columns that a definition shows of these; nothing if it names one that is not among them.
function Oracle.columns(definition, available, known)
  available = tables.filter(available, function(column)
    return not known or not Oracle.hides(definition) or known[column]
  end)
  local has, hidden = tables.set(available), tables.set(definition.hide or NONE)
  for _, named in
    ipairs(tables.join(definition.columns or NONE, definition.hide or NONE, tables.keys(definition.replace or NONE)))
  do
    if not has[named] then
      return nil
    end
  end
  return definition.columns or tables.filter(available, function(column)
    return not hidden[column]
  end)
end

-- Each value that a view shows as it is in the table.
function Oracle:cells(name)
  local view, cells = self.warehouse.objects[name], {}
  local origin, columns = self.warehouse:select(name)
  for _, column in ipairs(origin and columns or NONE) do
    for row = 1, 3 do
      local cell = { model = origin:match("[ab]_%l+%f[_]", #"a_store."), column = column, row = row }
      cell.is_masked = view.masked[column]
      cells[("%s.%s%s in row %d"):format(cell.model, column, cell.is_masked and " masked" or "", row)] = row
            ~= view.hidden_row
          and cell
        or nil
    end
  end
  return cells
end

function Oracle:allows(definition, cell)
  local column = cell.column
  local is_known = self.is_loaded[definition.model] or not Oracle.hides(definition) or definition.known[column]
  return definition.model == cell.model
    and is_known
    and (not definition.columns or tables.set(definition.columns)[column])
    and not tables.set(definition.hide or NONE)[column]
    and (cell.is_masked or not (definition.replace or NONE)[column])
    and definition.where ~= "id <> " .. cell.row
end

-- Whether a reader can get at a view through any name, or would but for a grant that a publish has just lost.
function Oracle:reaches(principal, id)
  for name, definition in pairs(self.published) do
    if definition.id == id and (self.warehouse:may_read(principal, name) or (self.lost[name] or NONE)[principal]) then
      return true
    end
  end
  return false
end

-- Views that exchange names have no order in which each keeps its readers throughout.
function Oracle:is_in_circle(id, by_id)
  local at = id
  for _ in pairs(by_id) do
    local holder = by_id[at] and self.published[by_id[at].whole]
    at = holder and holder.id ~= at and holder.id or nil
    if at == id then
      return true
    end
  end
  return false
end

-- Notes what readers have before a command that should lead to these states, by environment.
function Oracle:begin(targets, is_loaded)
  self.after, self.before, self.staying, self.is_loaded = {}, {}, {}, is_loaded
  for environment, state in pairs(tables.merge(self.states, targets)) do
    local all, by_id = Oracle.definitions(environment, state)
    self.after = tables.merge(self.after, all)
    for id, definition in pairs(by_id) do
      for principal in pairs((self.is_recovered or self:is_in_circle(id, by_id)) and NONE or definition.readers) do
        local can_read = tables.filter(tables.keys(self.published), function(name)
          return self.published[name].id == id and self.warehouse:may_read(principal, name)
        end)[1]
        -- The janitor ends an old name on time, and is not to keep it for a reader whom somebody barred from the new one.
        local is_barred = not next(targets) and (self.sent_away[definition.whole] or NONE)[principal]
        self.staying[#self.staying + 1] = can_read and not is_barred and { principal, id } or nil
      end
    end
  end
  for name, view in pairs(self.warehouse.objects) do
    if view.grants then
      self.before[name] =
        { cells = self:cells(name), grants = tables.merge(view.grants), is_protected = view.is_protected }
    end
  end
end

function Oracle:check_exposure(name)
  local before, after = self.before[name] or { grants = NONE }, self.after[name]
  local own = self.is_recovered and self.published[name] -- which is all that a recovered store can know of it
  for text, cell in tables.sorted(self:cells(name)) do
    local is_allowed, is_as_it_was = after and self:allows(after, cell), own and self:allows(own, cell)
    for principal in tables.sorted(self.warehouse.objects[name].grants) do
      local is_by_hand = (self.by_hand[name] or NONE)[principal]
      local could = before.grants[principal] and (before.cells[text] or before.cells[text:gsub(" masked", "")])
      local may = is_allowed and (after.readers[principal] or is_by_hand) or is_as_it_was and is_by_hand
      check(could or may, "harm: %s sees %s through %s", principal, text, name)
    end
  end
  local is_gaining = after and not self.is_loaded[after.model] and Oracle.hides(after) and not self.is_recovered
  for text, cell in tables.sorted(is_gaining and self:cells(name) or NONE) do
    local is_known = after.known[cell.column] or (before.cells or NONE)[text]
    check(is_known, "harm: %s has gained the column %s without its project", name, cell.column)
  end
end

function Oracle:after_publish(name)
  local view, before, earlier = self.warehouse.objects[name], self.before[name] or NONE, self.published[name]
  local asked = self.after[name]
  local definition = self.is_recovered and not (asked and self.is_loaded[asked.model]) and earlier or asked
  check(definition or self.is_recovered, "harm: nobody asked for %s", name)
  self.published[name] = definition
  self.lost[name] = not self.warehouse.keeps_grants and tables.merge(self.lost[name], before.grants) or nil
  local is_arriving = definition and (not definition.is_kept or not earlier or earlier.id ~= definition.id)
  local must_be = before.is_protected or is_arriving and self.protected[definition.id]
  check(view.is_protected or not must_be, "harm: %s has lost its protection", name)
end

function Oracle:after_statement(op, name, principal)
  if op == "publish" then
    self:after_publish(name)
  elseif op == "drop" then
    self.published[name], self.by_hand[name], self.lost[name], self.sent_away[name] = nil, nil, nil, nil
  elseif op == "revoke" then
    check((self.by_hand[name] or NONE)[principal] ~= "surely", "harm: the grant by hand on %s is revoked", name)
  elseif op == "grant" then
    for _, principals in pairs({ self.lost[name], self.sent_away[name] }) do
      principals[principal] = nil
    end
  end
  if op == "publish" or op == "grant" then
    self:check_exposure(name)
  end
  for _, pair in ipairs(self.staying) do
    check(self:reaches(table.unpack(pair)), "harm: %s can read no name of %s", table.unpack(pair))
  end
end

-- A protection goes with its view.
function Oracle:enter(environment, state)
  local _, by_id = Oracle.definitions(environment, state)
  for id in pairs(self.protected) do
    self.protected[id] = (by_id[id] or not id:find("^" .. environment)) and true or nil
  end
  self.states[environment] = state
end

-- After a good apply. `may_lack` has the principals whose grants nothing had to repair.
function Oracle:check_view(name, definition, may_lack)
  local view = self.warehouse.objects[name]
  check(view, "%s is missing", name)
  local origin, columns = self.warehouse:select(name)
  check(origin and origin:find(definition.model .. "__", 1, true), "%s reads %s", name, origin)
  local function same(what, expected, found)
    check(
      tables.equal(expected, found),
      "%s has the %s %s, and not %s",
      name,
      what,
      json.encode(found),
      json.encode(expected)
    )
  end
  if self.is_loaded[definition.model] or not definition.is_vague then
    local known = not self.is_loaded[definition.model] and definition.known or nil
    same("columns", Oracle.columns(definition, self.warehouse.objects[origin].columns, known) or false, columns)
  end
  same("computed columns", tables.keys(definition.replace or NONE), tables.keys(view.masked))
  same("filter", definition.where or false, view.hidden_row and "id <> " .. view.hidden_row or false)
  local comments = tables.merge({ id = self.warehouse:columns(origin)[1].comment }, definition.column_descriptions)
  same("comments", comments, view.comments)
  local readers, holders = tables.merge(definition.readers), tables.merge(view.grants, may_lack)
  for principal, how in pairs(self.by_hand[name] or NONE) do
    readers[principal] = readers[principal] or how == "surely" or holders[principal]
  end
  same("readers", tables.keys(tables.merge(readers, may_lack)), tables.keys(holders))
  for principal in pairs(definition.readers) do
    check(
      may_lack[principal] or self.warehouse:may_read(principal, name),
      "%s cannot use the schema of %s",
      principal,
      name
    )
  end
  self.lost[name] = nil
end

return Oracle
