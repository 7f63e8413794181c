-- What dbt gives every model and macro, as far as it depends on nothing in the project.
local budget = require("vlroute.formats.jinja.budget")
local format = require("vlroute.formats.jinja.format")
local functions = require("vlroute.formats.jinja.functions")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")
local yaml = require("vlroute.formats.yaml")

local raw, signed = functions.raw, functions.signed

---@type vlroute.Scope
local helpers = {}

local UNKNOWN = tables.by_word({
  ["needs the warehouse"] = "run_query load_result store_result store_raw_result load_relation load_cached_relation",
  ["changes with each run of dbt"] = "run_started_at invocation_id thread_id invocation_args_dict selected_resources",
  ["is known only to dbt"] = [[api column compiled_code context_macro_stack dbt_metadata_envs dbt_version defer_relation
    diff_of_two_dicts graph load_agate_table local_md5 metric function post_hooks pre_hooks set set_strict sql sql_now
    submit_python_job toyaml validation write]],
})
for name, why in pairs(UNKNOWN) do
  helpers[name] = values.unknown(name .. " " .. why)
end

-- They depend on dbt's command line, and a table must not.
helpers.flags = values.object("flags", {})

helpers.modules = values.object("modules", {}, function(name)
  return name == "re" and require("vlroute.owners.dbt.macros.re") or nil
end)

helpers["return"] = raw(function(arguments, run)
  run.jump, run.returned = "return", arguments[1]
  return values.unknown("the macro has returned")
end)

helpers.log = raw(function()
  return ""
end)
helpers.print = helpers.log

local raise = signed("msg node", function(message)
  error({ template_fault = values.text(message), is_raised = true })
end)
helpers.exceptions = values.object("exceptions", { warn = helpers.log }, function(name)
  return name:find("^raise_") and raise or nil
end)

helpers.tojson = signed("value default sort_keys", function(value, _, sorts_keys)
  return format.json(value, values.is_true(sorts_keys))
end)

---JSON is YAML too, and this reader keeps the order of keys.
---@param text string
---@return any
local function read_yaml(text)
  budget.items(#text)
  local root = problems.try(yaml.parse, text, "", { as_dbt = true })
  return values.bounded(scopes.data(root or values.fail("vlroute cannot read this data")))
end

helpers.fromyaml = signed("value default", read_yaml)

helpers.fromjson = signed("string default", function(text, default)
  budget.items(#text)
  local decoded = json.decode(text, { nulls = true })
  if decoded == nil then
    return values.or_none(default)
  end
  local ordered = type(decoded) == "table" and values.attempt(read_yaml, text)
  return ordered and tables.equal(ordered, decoded) and ordered or values.freeze(decoded)
end)

helpers.zip = raw(function(arguments)
  local lists, rows, count = {}, tables.list(), arguments.n > 0 and math.huge or 0
  for i = 1, arguments.n do
    lists[i] = values.items(arguments[i])
    count = math.min(count, #lists[i])
  end
  budget.spend(count * #lists)
  for row = 1, count do
    rows[row] = values.tuple(tables.map(lists, function(list)
      return list[row]
    end))
  end
  return values.generator(rows)
end)
helpers.zip_strict = helpers.zip

return helpers
