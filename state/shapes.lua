-- Checks a record that comes from outside, as in an import, for the fields that format.lua describes.
local merge = require("vlroute.base.tables").merge
local shape = require("vlroute.base.shape")

---@class vlroute.Shapes
local shapes = {}

local LONGEST_KEY = 511

local TEXTS = { ["*"] = "string" }
local PROJECTS = { ["*"] = { name = "string", folder = "string", routes = TEXTS, ["publish?"] = { ["*"] = "table" } } }
local PLACE = {
  id = "string",
  gateway = "string",
  connection = "string",
  site = "string",
  ["catalog?"] = "string",
  ["schema?"] = "string",
}
local OBJECT = merge(PLACE, { name = "string" })
local GRANTS = { { privilege = "string", principal = "string" } }
local SHAPE = {
  ["columns?"] = { "string" },
  ["hide?"] = { "string" },
  ["replace?"] = TEXTS,
  ["where?"] = "string",
  ["description?"] = "string",
  ["column_descriptions?"] = TEXTS,
}
local VIEW = merge(
  OBJECT,
  { ["key?"] = "string", ["content?"] = "string", ["statements?"] = TEXTS, ["shape?"] = SHAPE, ["grants?"] = GRANTS }
)
local SNAPSHOT = {
  id = "string",
  ["catalog?"] = "string",
  ["schema?"] = "string",
  name = "string",
  kind = "string",
  project_id = "string",
  gateway = "string",
  publisher = "string",
  dialect = "string",
  built_by = "string",
  ["route?"] = "string",
  data_hash = "string",
  ["digest?"] = "string",
  tags = "table",
  ["references?"] = TEXTS,
  ["parents?"] = "table",
  ["table?"] = OBJECT,
  ["source?"] = OBJECT,
  ["view?"] = VIEW,
  ["more_views?"] = { VIEW },
  ["chosen_views?"] = {
    { ["key?"] = "string", ["catalog?"] = "string", ["schema?"] = "string", ["name?"] = "string", ["shape?"] = SHAPE },
  },
  ["column_comments?"] = TEXTS,
  ["details_hash?"] = "string",
  ["known_columns?"] = { "string" },
  ["revision?"] = "integer",
  ["edition?"] = "integer",
  ["short_name?"] = { schema = "string", stem = "string" },
  ["fingerprint?"] = "string",
  ["lineage?"] = { parents = TEXTS, reads = TEXTS, ["is_partial?"] = "boolean" },
  ["also_reads?"] = TEXTS,
  ["query_hash?"] = "string",
  ["deprecation_date?"] = "string",
  ["exposures?"] = { { name = "string" } },
  ["lender?"] = "string",
  ["withheld?"] = { reason = "string", ["failed?"] = { "string" } },
  ["provenance?"] = { node = "string", config = "string", ["target?"] = "string", ["profile?"] = "string" },
}
local RECORDS = {
  meta = { format = "integer", id = "string" },
  environment = {
    name = "string",
    revision = "integer",
    applied_at = "integer",
    ["expires_at?"] = "integer",
    projects = PROJECTS,
    models = "integer",
    views = "integer",
    ["homes?"] = TEXTS,
    ["deployments?"] = { ["*"] = { ["state?"] = "string", ["at?"] = "number" } },
    ["expires_with_owner?"] = "boolean",
  },
  snapshot = SNAPSHOT,
  grants = { id = "string", asked = GRANTS, given = GRANTS, ["carried?"] = GRANTS },
  replaced = merge(OBJECT, { environment = "string", at = "integer", sql = "string", ["comment?"] = "string" }),
  columns = { id = "string", columns = { { name = "string", type = "string" } } },
  former = merge(VIEW, {
    model = "string",
    project_id = "string",
    holds = TEXTS,
    ["keep_until?"] = "integer",
    ["kept_for?"] = "integer",
    ["notice?"] = "string",
    ["last?"] = SNAPSHOT,
    ["revision?"] = "integer",
  }),
  journal = {
    started_at = "integer",
    tables = TEXTS,
    refresh = TEXTS,
    views = { ["*"] = { holds = TEXTS, ["displaces?"] = "string", ["leaves?"] = TEXTS } },
  },
  rebuild = { started_at = "integer", models = TEXTS, projects = TEXTS },
  history = { number = "integer", at = "integer", command = "string" },
  undo = { at = "integer", snapshots = { ["*"] = SNAPSHOT }, added = TEXTS, projects = PROJECTS },
  claim = "string",
  table = merge(OBJECT, { is_ready = "boolean", touched_at = "integer", ["reads?"] = TEXTS }),
  container = PLACE,
  definition = { query = "string" },
}

---@param key string
---@param record any
---@return string? fault
function shapes.fault(key, record)
  local declared = RECORDS[key:match("^[^/]*")]
  if not declared or #key > LONGEST_KEY then
    return "there is no such kind of record"
  end
  local path, expected = shape.misfit(declared, record)
  return path and ("%s should be of type %s"):format(path == "" and "it" or "its " .. path:sub(2), expected)
end

return shapes
