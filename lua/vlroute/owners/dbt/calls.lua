-- Runs a node's Jinja as dbt's parser does, to learn what it passes to config(), ref() and source().
-- Whatever cannot be evaluated leaves in doubt only the keys and the parents that it might have given.
local Context = require("vlroute.owners.dbt.macros.context")
local doubts = require("vlroute.owners.dbt.macros.doubts")
local evaluate = require("vlroute.formats.jinja.evaluate")
local expression = require("vlroute.formats.expression")
local functions = require("vlroute.formats.jinja.functions")
local jinja = require("vlroute.formats.jinja")
local json = require("vlroute.native.json")
local line_counter = require("vlroute.formats.lines")
local outline = require("vlroute.formats.jinja.outline")
local python = require("vlroute.formats.python")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local calls = {}

---What a node's file tells dbt's parser: a list of settings, and what the node depends on.
---@class vlroute.DbtCalls
---@field [integer] vlroute.DbtSetting
---@field refs {name: string, package: string?, version: (string|number)?}[] # in the order of the calls; may repeat
---@field sources {source: string, table: string}[]
---@field incomplete vlroute.Problem? # why `refs` and `sources` may lack something: its `origin` and `message`

---@class vlroute.DbtRecorder: vlroute.TemplateWatcher
---@field context vlroute.DbtMacroContext?
---@field found vlroute.DbtCalls
---@field certain table<string, true> # parents, as `doubts.parent` writes them
---@field possible {parent: string, fault: vlroute.TemplateFault}[]
local Recorder = {}
Recorder.__index = Recorder

local RELATION = values.unknown("only dbt knows the relation that ref() or source() gives")

---@param key string
---@param value any
---@param run vlroute.TemplateRun
function Recorder:set(key, value, run)
  local _, fault = values.attempt(values.bounded, value)
  local doubt = type(value) == "function" and "it is a function" or fault and fault.template_fault
  local origin = { file = run.file, line = run.line }
  local setting = { key = key, origin = origin, doubt = doubt }
  if not doubt then
    setting.value = values.freeze(value)
  end
  table.insert(self.found, setting)
end

---@param effects vlroute.DbtEffects
---@param fault vlroute.TemplateFault
---@param run vlroute.TemplateRun
function Recorder:doubt(effects, fault, run)
  for key, line in tables.sorted(effects.keys) do
    local origin = { file = run.file, line = line ~= true and line or run.line }
    table.insert(self.found, { key = key, origin = origin, doubt = fault.template_fault })
  end
  for parent in pairs(effects.parents) do
    table.insert(self.possible, { parent = parent, fault = run:placed(fault) })
  end
end

---@param found vlroute.Outline
---@param fault vlroute.TemplateFault
---@param run vlroute.TemplateRun
---@param scope vlroute.Scope
function Recorder:skipped(found, fault, run, scope)
  local context = self.context
  if not context then
    return -- an argument in a Python model, which is now unknown
  elseif fault.is_limit and run.outermost and not context.macros.configuring[run.outermost.name] then
    context.runaways[run.outermost] = tables.merge(fault, { is_limit = false }) -- or each model would wait for it
    context.macros.has_runaway = true
  end
  local held = tables.map(tables.keys(found.read), function(name) -- a variable may hold a macro
    return (context.macro_of[scope[name] or false] or {}).name
  end)
  if held[1] then
    self:doubt(doubts.effects(context, held), fault, run)
  end
  if found.calls[1] then
    context.effects[found] = context.effects[found] or doubts.effects(context, {}, found, outline(run.unit).bound)
    self:doubt(context.effects[found], fault, run)
  end
end

---@param name string # of a macro, which may or may not have run
---@param fault vlroute.TemplateFault
---@param run vlroute.TemplateRun
function Recorder:may_call(name, fault, run)
  local context = self.context
  if context and context.macros.by_name[name] then
    context.effects[name] = context.effects[name] or doubts.effects(context, { name })
    self:doubt(context.effects[name], fault, run)
  end
end

---@param call vlroute.Expression
---@param fault vlroute.TemplateFault
---@param run vlroute.TemplateRun
function Recorder:called(call, fault, run)
  local callee = call.object
  local owner = callee.type == "attribute" and callee.object.name
  if fault.is_foreign or fault.name and callee.type ~= "name" or callee.type == "index" then
    table.insert(self.possible, { parent = "*", fault = run:placed(fault) })
  end
  local is_unread = owner and (fault.name or self.context and self.context.macros.harmless[owner])
  if callee.type == "name" or is_unread then -- it may dispatch to one of the project's
    self:may_call(callee.name, fault, run)
  end
end

---@return vlroute.DbtCalls
function Recorder:finish()
  for _, possible in ipairs(self.possible) do
    if not self.certain[possible.parent] then
      self.found.incomplete = { origin = possible.fault.origin, message = possible.fault.template_fault }
      break
    end
  end
  return self.found
end

local config = functions.raw(function(arguments, run)
  local recorder = run.watcher --[[@as vlroute.DbtRecorder]]
  local given = arguments[1]
  if arguments.n > 0 and not values.is_dict(given) then
    recorder:set("*", values.doubts[given] and given or values.unknown("config() takes keywords or a dict"), run)
  elseif arguments.n > 0 then
    for key, value in tables.sorted(given) do
      recorder:set(key, value, run)
    end
  end
  for _, name in ipairs(arguments.names or {}) do
    recorder:set(name, arguments.named[name], run)
  end
  return ""
end)

---@param kind "ref"|"source"
---@return function
local function parent_call(kind)
  return functions.raw(function(arguments, run)
    local recorder = run.watcher --[[@as vlroute.DbtRecorder]]
    local named = arguments.named or {}
    for i = 1, math.max(arguments.n, kind == "ref" and 1 or 2) do
      if type(values.bounded(arguments[i])) ~= "string" or i > 2 then
        values.fail("%s() takes one or two names", kind)
      end
    end
    local first, second = arguments[1], arguments[2]
    local version = values.is_true(named.version) and named.version or named.v
    version = values.bounded(version) ~= json.null and version or nil
    if kind == "source" then
      table.insert(recorder.found.sources, { source = first, table = second })
    else
      table.insert(recorder.found.refs, { name = second or first, package = second and first, version = version })
    end
    if not version then
      recorder.certain[doubts.parent(kind, { first, second })] = true
    end
    return RELATION
  end)
end

local READERS = { config = config, ref = parent_call("ref"), source = parent_call("source") }

---@param file string
---@param statements vlroute.Statement[]
---@param context vlroute.DbtMacroContext?
---@return vlroute.TemplateRun
---@return vlroute.DbtRecorder
local function start(file, statements, context)
  local run = Context.run(file, statements)
  local recorder = { context = context, found = { refs = {}, sources = {} }, certain = {}, possible = {} }
  run.watcher = setmetatable(recorder, Recorder)
  return run, recorder
end

---The node whose file is being run. It has no config yet.
---@class vlroute.DbtSubject
---@field type "model"|"snapshot"
---@field name string
---@field fqn string[]
---@field file vlroute.DbtFile

---@param subject vlroute.DbtSubject
---@param package string
---@return table<string, any>
local function model_fields(subject, package)
  return {
    name = subject.name,
    alias = subject.name,
    resource_type = subject.type,
    package_name = package,
    unique_id = table.concat({ subject.type, package, subject.name }, "."),
    fqn = values.freeze(subject.fqn),
    path = subject.file.inner,
    original_file_path = subject.file.path,
  }
end

---Gives the function that runs the Jinja of one package's nodes. It takes the node, if that is known.
---@param macros vlroute.DbtMacros
---@param package string
---@return fun(statements: vlroute.Statement[], file: string, subject: vlroute.DbtSubject?): vlroute.DbtCalls
---@return boolean # no macro or package takes the name of config(), ref() or source()
function calls.runner(macros, package)
  local current ---@type vlroute.DbtSubject?
  local nothing = functions.raw(function()
    return ""
  end)
  local set = functions.raw(function(arguments, run)
    return config({ values.dict({ arguments[1], values.or_none(arguments[2]) }), n = 1 }, run)
  end)
  local members = tables.merge(READERS, {
    config = values.object(
      "config",
      { __call = config, set = set, get = nothing, require = nothing, meta_get = nothing }
    ),
  })
  local context = Context.new(macros, package, members, false)
  -- The node has no config yet, so these have the name of its file and the target's schema.
  local NAMES, PLACES = tables.words("name identifier table"), tables.words("schema database")
  members.this = values.object("this", {}, function(field)
    return current and (NAMES[field] and current.name or PLACES[field] and members[field]) or nil
  end)
  local get = functions.signed("key default", function(key)
    return members.model[values.text(key)]
  end)
  members.model = values.object("model", { get = get, __is_mapping = true }, function(field)
    return current and (PLACES[field] and members[field] or model_fields(current, package)[field]) or nil
  end)
  local function run_node(statements, file, subject)
    local run, recorder = start(file, statements, context)
    current = subject
    run:attempt(run.statements, statements, setmetatable({}, { __index = context.scope }))
    return recorder:finish()
  end
  local scope = context.scope
  return run_node, scope.config == members.config and scope.ref == members.ref and scope.source == members.source
end

---A Python model's dbt.config(), dbt.ref() and dbt.source(), whose arguments dbt itself takes only as literals.
---@param text string
---@param file string
---@return vlroute.DbtCalls
function calls.of_python(text, file)
  local run, recorder = start(file, {})
  local line_at, scope = line_counter(text), jinja.scope(scopes.NOTHING)
  local found = python.code(text):gmatch("%f[%w_]dbt%.(%a+)%s*()%(") --[[@as fun(): string, integer]]
  for name, at in found do
    if READERS[name] then
      run.line = line_at(at)
      local _, fault = run:attempt(function()
        local parser = expression.parser(text, at, function(_, message)
          values.fail("%s", message)
        end)
        local call = parser:arguments({ type = "call", object = { type = "literal", value = READERS[name] } })
        evaluate(call, scope, run)
      end)
      if fault then
        local effects = { keys = {}, parents = {}, macros = {} }
        effects[name == "config" and "keys" or "parents"]["*"] = true
        recorder:doubt(effects, fault, run)
      end
    end
  end
  return recorder:finish()
end

return calls
