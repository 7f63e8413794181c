-- SQL dialects, under SQLGlot's names: how each is cut into tokens, and how it folds names.
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local dialects = {}

---@class vlroute.Dialect
---@field name string # as written, options included
---@field base string # without options
---@field strategy string? # its normalization_strategy, if that is written
---@field bare_case vlroute.Case
---@field quoted_case vlroute.Case
---@field backslash_escapes true?
---@field double_quoted_strings true?
---@field hyphen_names true?
---@field lower_lone_names true?
---@field syntax vlroute.Syntax
---@field fold fun(self, text: string): string

local STRATEGIES = {
  lowercase = { "lower", "keep" },
  uppercase = { "upper", "keep" },
  case_sensitive = { "keep", "keep" },
  case_insensitive = { "lower", "lower" },
  case_insensitive_uppercase = { "upper", "upper" },
}

local POSTGRES = "dollar_quoted_strings nested_comments"
local HIVE = "backtick_names double_quoted_strings backslash_escapes"

-- A dialect's normalization strategy, then the flags of src/sql/dialect.h. The one without a name is SQLGlot's own.
local RULES = {
  [""] = { "lowercase", "nested_comments" },
  athena = { "lowercase", "backtick_names may_nest_comments" },
  bigquery = { "case_insensitive", HIVE .. " hyphen_names triple_quoted_strings hash_comments" },
  clickhouse = {
    "case_sensitive",
    "backtick_names backslash_escapes dollar_quoted_strings hash_comments may_nest_comments",
  },
  databricks = { "case_insensitive", HIVE .. " nested_comments" },
  doris = { "case_sensitive", HIVE },
  dremio = { "lowercase", "slash_comments nested_comments" },
  drill = { "lowercase", "backtick_names may_nest_comments" },
  druid = { "lowercase", "nested_comments" },
  duckdb = { "case_insensitive", POSTGRES },
  dune = { "case_insensitive", "" },
  exasol = { "uppercase", "bracket_names nested_comments" },
  fabric = { "case_sensitive", "bracket_names nested_comments" },
  hive = { "case_insensitive", HIVE .. " may_nest_comments" },
  materialize = { "lowercase", POSTGRES },
  mysql = { "case_sensitive", HIVE .. " hash_comments" },
  oracle = { "uppercase", "" },
  postgres = { "lowercase", POSTGRES },
  presto = { "case_insensitive", "" },
  prql = { "lowercase", "backtick_names double_quoted_strings nested_comments" },
  redshift = { "case_insensitive", POSTGRES .. " backslash_escapes" },
  risingwave = { "lowercase", POSTGRES },
  singlestore = { "case_sensitive", HIVE .. " hash_comments" },
  snowflake = { "uppercase", "backslash_escapes dollar_quoted_strings slash_comments" },
  solr = { "case_insensitive", "backtick_names nested_comments" },
  spark = { "case_insensitive", HIVE .. " nested_comments" },
  spark2 = { "case_insensitive", HIVE .. " may_nest_comments" },
  sqlite = { "case_insensitive", "backtick_names bracket_names" },
  starrocks = { "case_sensitive", HIVE },
  tableau = { "lowercase", "bracket_names nested_comments" },
  teradata = { "lowercase", "may_nest_comments" },
  trino = { "case_insensitive", "" },
  tsql = { "case_insensitive", "bracket_names nested_comments" },
}

---@type table<string, vlroute.Dialect>
local made = {}

---@param name string # such as "duckdb" or "tsql,normalization_strategy=case_sensitive"
---@return vlroute.Dialect?
---@return string? reason
function dialects.find(name)
  if made[name] then
    return made[name]
  end
  local base = name:lower():match("^%s*([^,%s]*)")
  local rules = RULES[base]
  if not rules then
    return nil, ("%q is no dialect; the dialects are %s"):format(base, table.concat(tables.keys(RULES), ", ", 2))
  end
  local chosen = name:lower():match(",%s*normalization_strategy%s*=%s*([^,%s]*)")
  local strategy = chosen or rules[1]
  local cases = STRATEGIES[strategy]
  if not cases then
    return nil,
      ("%q is no normalization_strategy; use %s"):format(strategy, table.concat(tables.keys(STRATEGIES), ", "))
  end
  local dialect = tables.words(rules[2]) --[[@as table]]
  if base == "bigquery" and strategy == "case_insensitive" then -- which leaves out datasets and their tables
    cases, dialect.lower_lone_names = STRATEGIES.case_sensitive, true
  end
  dialect.name, dialect.base, dialect.bare_case, dialect.quoted_case = name, base, cases[1], cases[2]
  dialect.strategy, dialect.syntax, dialect.fold = chosen, resolver.syntax(dialect), dialects.fold
  made[name] = dialect
  return dialect
end

---For a name that has been checked.
---@param name string
---@return vlroute.Dialect
function dialects.get(name)
  return made[name] or assert(dialects.find(name))
end

-- The dialects whose case rules are another's.
local PARENTS = tables.by_word({
  hive = "spark2",
  mysql = "doris singlestore starrocks",
  postgres = "materialize risingwave",
  presto = "trino",
  spark = "databricks",
  spark2 = "spark",
  trino = "dune",
})

---SQLMesh gives a project's normalization_strategy to every use of that dialect, and of those made from it.
---@param dialect vlroute.Dialect
---@param project vlroute.Dialect # the project's
---@return vlroute.Dialect
function dialects.within(dialect, project)
  local base = project.strategy and not dialect.strategy and dialect.base or nil
  while base and base ~= project.base do
    base = PARENTS[base]
  end
  return base and dialects.get(dialect.base .. ",normalization_strategy=" .. project.strategy) or dialect
end

---The dialect that folds what an environment adds to a name, which SQLMesh folds as a lone identifier.
---@param name string # the engine's dialect
---@param project vlroute.Dialect
---@return vlroute.Dialect # only for folding
function dialects.for_environment(name, project)
  local dialect = dialects.within(dialects.get(name), project)
  return dialect.lower_lone_names and dialects.get("duckdb") or dialect
end

---Folds one identifier from a config file, such as a default catalog. Quotes around it count as in SQL.
---@param dialect vlroute.Dialect
---@param text string
---@return string
function dialects.fold(dialect, text)
  local quoted = text:match('^"(.+)"$')
  quoted = quoted and quoted:gsub('""', '"') or text:match("^`(.+)`$") or text:match("^%[(.+)%]$")
  return resolver.fold(quoted or text, quoted and dialect.quoted_case or dialect.syntax)
end

local BACKSLASHED = { ["\\"] = "\\\\", ["'"] = "\\'", ["\n"] = "\\n", ["\r"] = "\\r" }

---@param text string
---@param mark string
---@return string
local function doubled(text, mark)
  return text:find(mark, 1, true) and text:gsub(mark, mark .. mark) or text -- most have none, and gsub is slow
end

---Writes text as a string in SQL.
---@param dialect vlroute.Dialect
---@param text string
---@return string
function dialects.literal(dialect, text)
  return "'" .. (dialect.backslash_escapes and text:gsub("[\\'\n\r]", BACKSLASHED) or doubled(text, "'")) .. "'"
end

---Writes text as one identifier in SQL.
---@param dialect vlroute.Dialect
---@param text string
---@param mark string? # the quotation mark, if not the dialect's usual one
---@return string
function dialects.quote(dialect, text, mark)
  mark = mark or dialect.double_quoted_strings and "`" or '"'
  return mark .. (dialect.hyphen_names and text:gsub("[\\`]", "\\%0") or doubled(text, mark)) .. mark
end

return dialects
