-- Loads a project whose tables vlroute builds, from its SQLMesh model files.
local Declarer = require("vlroute.owners.files.model")
local collector = require("vlroute.base.collector")
local dialects = require("vlroute.model.dialects")
local external = require("vlroute.owners.files.external")
local files = require("vlroute.native.files")
local fs = require("vlroute.base.fs")
local ignore = require("vlroute.formats.ignore_patterns")
local limits = require("vlroute.base.limits")
local models = require("vlroute.model.models")
local sql = require("vlroute.owners.files.sql")
local tables = require("vlroute.base.tables")

local KIB_PER_ROUTE = 8 -- what routing a file's model allocates, of which two thirds stay in use

---One pass over a project's files.
---@class vlroute.Loading: vlroute.ProjectHooks
---@field models vlroute.DeclaredModel[] # so far
---@field report vlroute.Report
---@field expand vlroute.Hook
---@field expands_all boolean # a user's policy may give any model blueprints

---@class vlroute.FileSource: vlroute.Source
---@field project vlroute.Project
---@field config vlroute.Config
---@field options vlroute.Options
---@field declarer vlroute.Declarer
---@field paths string[] # within the project
---@field displayed string[] # from the current directory
---@field batch vlroute.FileBatch
---@field first_external integer
---@field indexes table<string, integer>? # of `paths`
---@field chosen integer[]? # the only files to load
---@field all_ids string[]? # then, those of all models
local Source = {}
Source.__index = Source

---@param project vlroute.Project
---@return string[]
local function model_paths(project)
  local paths, is_ignored = {}, ignore(project.settings:plain("ignore_patterns"))
  for _, path in ipairs(fs.list(fs.join(project.path, "models"))) do
    local ending = path:sub(-4):lower()
    path = "models/" .. path
    -- A name that starts with .# or ._ is an editor's lock or macOS's metadata.
    local is_litter = path:find("/.#", 1, true) or path:find("/._", 1, true)
    if (ending == ".sql" or ending:sub(2) == ".py") and not is_ignored(path) and not is_litter then
      paths[#paths + 1] = path
    end
  end
  return paths
end

---@param project vlroute.Project
---@param config vlroute.Config
---@param options vlroute.Options
---@param inputs vlroute.Inputs
---@return vlroute.Source
function Source.open(project, config, options, inputs)
  local paths = model_paths(project)
  local first_external = #paths + 1
  tables.extend(paths, external.files(project))
  local displayed, prefix = {}, fs.join(project.path, "")
  for i, path in ipairs(paths) do
    displayed[i] = prefix .. path
  end
  local batch = files.read(displayed, limits.file_bytes)
  return setmetatable({
    project = project,
    config = config,
    options = options,
    declarer = Declarer.new(project, inputs),
    paths = paths,
    displayed = displayed,
    batch = batch,
    first_external = first_external,
    digest = batch:digest(),
  }, Source)
end

---@param index integer
---@param loading vlroute.Loading
---@param text string # empty if it cannot be read
---@param scanned vlroute.ScannedFile?
function Source:load_file(index, loading, text, scanned)
  local path, displayed, dialect = self.paths[index], self.displayed[index], dialects.get(self.project.dialect)
  text = text ~= "" and text or fs.expect(displayed, self.batch:text(index))
  if index >= self.first_external then
    external.read(text, path, self.project, loading)
  elseif path:sub(-3):lower() == ".py" then
    local found, doubts = require("vlroute.owners.files.python").read(text, path, displayed, dialect)
    loading.report:add_all(doubts)
    for _, file in ipairs(found) do
      self.declarer:add(file, loading)
    end
  else
    local file = sql.read(text, path, displayed, dialect, scanned)
    if next(file.properties) or file.statements > 0 or file.fault then -- else it holds only comments
      self.declarer:add(file, loading)
    end
  end
end

---@param hooks vlroute.ProjectHooks
---@param report vlroute.Report
---@return vlroute.DeclaredModel[]
function Source:load(hooks, report)
  local loading = tables.merge(hooks, { models = {}, report = report })
  loading.expand, loading.expands_all = hooks.policies:hook("blueprints", "expand")
  local chosen, batch = self.chosen, self.batch
  local _ <close> = hooks.wants_only_routes and batch or nil -- no definition will be asked for
  if hooks.wants_only_routes then
    collector.postpone(KIB_PER_ROUTE * #self.paths)
  end
  ---@param number integer
  local function text_of(number)
    return batch:text(chosen and chosen[number] or number) or ""
  end
  sql.scan_each(#(chosen or self.paths), text_of, dialects.get(self.project.dialect), function(number, text, scanned)
    report:attempt(self.load_file, self, chosen and chosen[number] or number, loading, text, scanned)
  end)
  return loading.models
end

---@return string[]
function Source:hashes()
  local hashes = {}
  for index = 1, #self.paths do
    hashes[index] = self.batch:hash(index) or ""
  end
  return hashes
end

---@param indexes integer[]
---@param all_ids string[]
---@return vlroute.Source
function Source:only(indexes, all_ids)
  return setmetatable(tables.merge(self, { chosen = indexes, all_ids = all_ids }), Source)
end

---@param loaded vlroute.RoutedModel[]
---@param report vlroute.Report
---@param is_applying boolean?
function Source:check_builds(loaded, report, is_applying)
  local ids = self.all_ids
    or tables.map(loaded, function(model)
      return models.is_routed(model) and model.id or nil
    end)
  require("vlroute.owners.sqlmesh.guard")(self.project, ids, self.config, self.options, report, is_applying)
end

---@param model vlroute.RoutedModel
---@return vlroute.Definition
function Source:definition(model)
  if not self.indexes then
    self.indexes = {}
    for index, path in ipairs(self.paths) do
      self.indexes[path] = index
    end
  end
  local text = assert(self.batch:text(self.indexes[model.path]))
  return self.declarer:definition(model, sql.read(text, model.path, model.file, dialects.get(self.project.dialect)))
end

return Source
