-- Generates the config of a dbt node or folder.
local tables = require("vlroute.base.tables")
local words = require("spec.generated.dbt.words")
local written = require("spec.generated.dbt.written")

local settings = {}

-- A name, for a `language`: "yaml", "jinja" or "python". The last allows only literals.
function settings.name(random, language, suffix)
  if language == "python" or random:chance(60) then
    return random:pick(words.NAMES) .. suffix
  end
  local text = random:pick(words.TEXTS)
  if language == "jinja" then
    return written.code(suffix == "" and text or ("(%s) ~ '%s'"):format(text, suffix))
  elseif random:chance(20) then
    return ("{%% if %s %%}{{ %s }}{%% else %%}other{%% endif %%}%s"):format(random:pick(words.CONDITIONS), text, suffix)
  end
  return ("{{ %s }}%s"):format(text, suffix)
end

local function switch(random, language)
  if language == "python" or random:chance(40) then
    return random:chance(55)
  elseif language == "jinja" then
    return written.code(random:pick(words.CONDITIONS))
  end
  return random:maybe(15, { "{{ env_var('DBT_ON') | as_bool }}", "{{ env_var('DBT_UNSET', 'False') | as_native }}" })
    or random:pick({ "{{ (%s) | as_bool }}", "{{ %s }}" }):format(random:pick(words.CONDITIONS))
end

local function materialization(random, language)
  local choice = ("'table' if %s else 'view'"):format(random:pick(words.CONDITIONS))
  if language == "python" then
    return random:pick({ "table", "incremental" })
  elseif random:chance(20) then
    return language == "jinja" and written.code(choice) or "{{ " .. choice .. " }}"
  end
  return random:pick(words.MATERIALIZATIONS)
end

-- `subject` has the `type` of its nodes; `suffix`, if it is one node and may have an alias; and `may_hide`, if nothing
-- refers to it, so that it may be disabled or private.
function settings.generate(random, language, subject)
  local config, is_model = {}, subject.type == "model"
  local function add(percent, key, value)
    if random:chance(percent) then
      config[key] = value
    end
  end
  add(35, "schema", settings.name(random, language, ""))
  add(4, "schema", written.code(language == "yaml" and "null" or "None"))
  add(2, "schema", "")
  add(15, "database", settings.name(random, language, ""))
  add(subject.suffix and 25 or 0, "alias", settings.name(random, language, subject.suffix or ""))
  add(is_model and 30 or 0, "materialized", materialization(random, language))
  add(subject.may_hide and 18 or 0, "enabled", switch(random, language))
  add(20, "tags", tables.slice(random:shuffled(words.TAGS), 1, random:number(2)))
  add(10, "tags", random:pick(words.TAGS))
  add(4, "tags", { settings.name(random, language, "") })
  add(15, "meta", { [random:pick({ "layer", "layer", "Cost Centre" })] = settings.name(random, language, "") })
  add(4, "meta", { limits = { [random:pick({ "rows", "days" })] = random:number(9) } })
  add(12, "group", random:pick(words.GROUPS))
  add(is_model and 12 or 0, "access", random:pick({ "public", "protected", subject.may_hide and "private" or nil }))
  add(5, "team", random:pick(words.NAMES))
  add(subject.type == "snapshot" and 30 or 0, "target_schema", settings.name(random, language, ""))
  add(subject.type == "snapshot" and 15 or 0, "target_database", settings.name(random, language, ""))
  if config.materialized == "ephemeral" then -- which may not be public
    config.access = "protected"
  end
  return config
end

return settings
