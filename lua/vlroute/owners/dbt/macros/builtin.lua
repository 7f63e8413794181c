-- Those of dbt's own macros that names depend on, as they act while dbt parses.
local functions = require("vlroute.formats.jinja.functions")
local json = require("vlroute.native.json")
local operators = require("vlroute.formats.jinja.operators")
local strings = require("vlroute.formats.jinja.strings")
local values = require("vlroute.formats.jinja.values")

local signed, text, index = functions.signed, values.text, operators.index

---@param value any
---@return string
local function trim(value)
  return strings.strip(text(value))
end

---@param target table<string, any>
---@param dispatch fun(name: string, namespace: string): any
---@param importer vlroute.DbtImporter
---@return table<string, function>
return function(target, dispatch, importer)
  local macros = {}

  ---@param node any
  ---@return vlroute.DbtCatalog
  local function catalog_of(node)
    local config = node ~= nil and index(node, "config")
    local name = config and index(config, "catalog_name")
    if not values.is_true(name) then
      return {}
    end
    local catalog, why = importer.find_catalog(text(name))
    return catalog or values.fail("%s", why)
  end

  macros.default__generate_database_name = signed("custom_database_name node", function(custom, node)
    return catalog_of(node).catalog_database or text(values.or_none(custom) == json.null and target.database or custom)
  end)
  macros.snowflake__generate_database_name = signed("custom_database_name node", function(custom, node)
    local linked = values.or_none(custom) == json.null and catalog_of(node).catalog_linked_database
    return macros.default__generate_database_name(linked or custom, node)
  end)
  macros.databricks__generate_database_name = macros.default__generate_database_name
  macros.spark__generate_database_name = signed("custom_database_name node", function()
    return json.null
  end)

  macros.default__generate_schema_name = signed("custom_schema_name node", function(custom)
    return text(target.schema) .. (custom == json.null and "" or "_" .. trim(custom))
  end)
  macros.snowflake__generate_schema_name = signed("custom_schema_name node", function(custom, node)
    local name = macros.default__generate_schema_name(custom)
    return catalog_of(node).catalog_linked_database_type == "glue" and strings.lower(name) or name
  end)
  macros.generate_schema_name_for_env = signed("custom_schema_name node", function(custom)
    return target.name == "prod" and custom ~= json.null and trim(custom) or text(target.schema)
  end)

  macros.default__generate_alias_name = signed("custom_alias_name node", function(custom, node)
    if values.is_true(custom) then
      return trim(custom)
    end
    local version = index(node, "version")
    return text(index(node, "name")) .. (values.is_true(version) and "_v" .. text(version):gsub("%.", "_") or "")
  end)
  macros.default__generate_latest_version_pointer_alias = signed("custom_alias_name node", function(custom, node)
    return values.is_true(custom) and trim(custom) or text(index(node, "name"))
  end)

  for name, custom in pairs({
    generate_database_name = "custom_database_name",
    generate_schema_name = "custom_schema_name",
    generate_alias_name = "custom_alias_name",
    generate_latest_version_pointer_alias = "custom_alias_name",
  }) do
    macros[name] = functions.raw(function(arguments, run)
      local passed, named = { n = 2 }, arguments.named or {}
      for i, parameter in ipairs({ custom, "node" }) do
        passed[i] = values.or_none(named[parameter])
        if i <= arguments.n then
          passed[i] = arguments[i]
        end
      end
      local chosen = dispatch(name, "dbt")
      return values.doubts[chosen] and chosen or functions.call(chosen, passed, run)
    end)
  end

  macros.is_incremental = signed("", function()
    return false
  end)
  macros.statement = functions.raw(function() -- it leaves its body unrendered
    return ""
  end)
  return macros
end
