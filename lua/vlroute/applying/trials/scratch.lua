-- What one trial has made, and its removal. Each thing is noted before the statement that makes it, and nothing else
-- is ever dropped.
local engines = require("vlroute.engines")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local rights = require("vlroute.engines.rights")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

---@class vlroute.Problem
---@field privilege string? # the one that is missing

---@class vlroute.Scratch
---@field warehouse vlroute.Warehouse
---@field engine vlroute.Engine
---@field schema vlroute.Container
---@field private catalog vlroute.Container? # if it was missing
---@field private made {object: vlroute.Object, drop: string[]}[] # its schema, and then what is in that
local Scratch = {}
Scratch.__index = Scratch

---@param warehouse vlroute.Warehouse
---@param schema vlroute.Container
---@return vlroute.Scratch
function Scratch.new(warehouse, schema)
  return setmetatable({ warehouse = warehouse, engine = warehouse:engine(schema), schema = schema, made = {} }, Scratch)
end

---A statement that was cancelled can still take effect, even after the DROP that was to undo it. So Ctrl-C waits.
---@return table # closing it lets Ctrl-C through
local function uninterrupted()
  system.hold_interrupts(true)
  return setmetatable({}, {
    __close = function()
      system.hold_interrupts(false)
    end,
  })
end

---Calls `work`. If the warehouse refuses that, the problem names the privilege that it takes.
---@generic T
---@param act vlroute.Act
---@param object vlroute.Object
---@param work fun(): T?
---@return T
function Scratch:attempt(act, object, work)
  local result, fault = problems.try(work)
  if fault then
    local privilege = fault.privilege or rights.missing(self.engine, act, object, fault.message)
    problems.raise(tables.merge(fault, { privilege = privilege }))
  end
  return result
end

---@param act vlroute.Act
---@param step vlroute.Step
function Scratch:run(act, step)
  local _ <close> = uninterrupted()
  self.warehouse:run({ step })
  self:attempt(act, step.object, function()
    return step.done or problems.raise({ message = step.error or "the engine did not run it" })
  end)
end

---Lists afresh, as `Warehouse:survey` does, but raises a catalog's fault.
---@param objects vlroute.Object[]
---@param sources vlroute.Object[]?
function Scratch:survey(objects, sources)
  self.warehouse:survey(objects, sources)
  for _, object in ipairs(tables.join(objects, sources)) do
    local fault = self.warehouse:catalog(object).fault
    if fault then
      self:attempt("list", object, function()
        problems.raise(fault)
      end)
    end
  end
end

function Scratch:make_catalog()
  local _ <close> = uninterrupted()
  self.catalog = engines.container(self.engine, self.schema, false)
  self:attempt("catalog", self.catalog, function()
    self.engine:create_catalog(self.catalog)
  end)
end

---@param beside vlroute.Object?
function Scratch:make_schema(beside)
  local statements = self.engine:create_schema(self.schema, beside)
  table.insert(self.made, { object = self.schema, drop = self.engine:drop_schema(self.schema) })
  self:run("schema", { object = self.schema, statements = statements })
end

---@param type "table"|"view"
---@param step vlroute.Step # that makes an object in the scratch schema
function Scratch:make(type, step)
  table.insert(self.made, { object = step.object, drop = self.engine:drop(step.object, type) })
  self:run(type, step)
end

---@return {object: vlroute.Object, drop: string[]}[] # what is there of all that it made, or may be; the latest first
function Scratch:remains()
  local warehouse, left = self.warehouse, {}
  warehouse:survey({ self.schema })
  for i = #self.made, 1, -1 do
    local object = self.made[i].object
    local is_listed = object.name and warehouse:find(object) or not object.name and warehouse:has_schema(object)
    left[#left + 1] = (is_listed or warehouse:catalog(object).fault) and self.made[i] or nil
  end
  return left
end

---A listing may lag, or hide what a connection has made. So every DROP is sent, and one that fails is a fault only
---if its object is still to be seen.
function Scratch:drop_all()
  local failures = {}
  for i = #self.made, 1, -1 do
    local object = self.made[i].object
    local step = { object = object, statements = self.made[i].drop }
    self.warehouse:run({ step })
    failures[object] = not step.done and (step.error or "the engine did not run it") or nil
  end
  local left = tables.filter(next(failures) and self:remains() or {}, function(made)
    return failures[made.object]
  end)
  if left[1] then
    local message, statements = failures[left[1].object], {}
    for _, made in ipairs(left) do
      tables.extend(statements, made.drop)
    end
    problems.raise({
      message = ("%s is left behind: %s"):format(relations.show(self.schema), message),
      notes = statements,
      privilege = rights.missing(self.engine, "drop", self.schema, message),
      help = "remove it with those statements",
    })
  end
end

---Others may have come to use the catalog meanwhile, and then it stays.
---@param catalog vlroute.Container
function Scratch:drop_catalog(catalog)
  self.warehouse:survey_catalogs({ catalog })
  local survey = self.warehouse:catalog(catalog)
  local is_used = survey.fault ~= nil or next(survey.objects) ~= nil
  for schema in pairs(survey.schemas) do
    is_used = is_used or not self.engine.built_in_schemas[schema:lower()]
  end
  if (survey.exists or survey.fault) and (is_used or not self.engine:drop_catalog(catalog)) then
    problems.raise({
      message = ("the catalog %s was made for this trial, and is not known to be empty"):format(catalog.catalog),
      help = "an apply would make it too, so it may stay",
    })
  end
end

---@return boolean had_work
function Scratch:clear()
  local _ <close> = uninterrupted()
  self:drop_all()
  if self.catalog then
    self:drop_catalog(self.catalog)
  end
  return self.catalog ~= nil or self.made[1] ~= nil
end

return Scratch
