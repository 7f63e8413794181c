-- The contents of a dbt package's files, which are all read at once, on several threads.
local fs = require("vlroute.base.fs")
local lazy_yaml = require("vlroute.formats.lazy_yaml")
local limits = require("vlroute.base.limits")
local native = require("vlroute.native.files")
local tables = require("vlroute.base.tables")
local yaml = require("vlroute.formats.yaml")

---Close it to free them.
---@class vlroute.DbtContents
---@field private batch vlroute.FileBatch
---@field private paths string[]
---@field private places table<vlroute.DbtFile, integer> # in the batch
---@field private roots table<vlroute.DbtFile, vlroute.Node|false>
---@field private unwanted string?
local Contents = {}
Contents.__index = Contents

---@param files vlroute.DbtFile[]
---@param wants_only_routes boolean?
---@return vlroute.DbtContents
function Contents.read(files, wants_only_routes)
  local paths, places = {}, {}
  for i, file in ipairs(files) do
    paths[i], places[file] = file.file, i
  end
  local batch, unwanted = native.read(paths, limits.file_bytes), wants_only_routes and "columns" or nil
  return setmetatable({ batch = batch, paths = paths, places = places, roots = {}, unwanted = unwanted }, Contents)
end

function Contents:__close()
  local _ <close> = self.batch
end

---@param file vlroute.DbtFile
---@return string
function Contents:text(file)
  return fs.expect(file.file, self.batch:text(self.places[file]))
end

---@param file vlroute.DbtFile
---@return string? # nil if it cannot be read
function Contents:bytes(file)
  return (self.batch:bytes(self.places[file]))
end

---@param file vlroute.DbtFile
---@return string # empty if it cannot be read
function Contents:hash(file)
  return self.batch:hash(self.places[file]) or ""
end

---Parses the property files among these together, ahead of `yaml`. A fault in one waits for that.
---@param among vlroute.DbtFile[]
function Contents:parse(among)
  local files = tables.filter(among, function(file)
    return file.holds == "properties" and self.roots[file] == nil
  end)
  local numbers = tables.map(files, function(file)
    return self.places[file]
  end)
  for i, root in ipairs(lazy_yaml(self.batch, numbers, self.paths, self.unwanted)) do
    self.roots[files[i]] = root
  end
end

---@param file vlroute.DbtFile
---@return vlroute.Node
function Contents:yaml(file)
  self.roots[file] = self.roots[file] or yaml.parse(self:text(file), file.file, { as_dbt = true })
  return self.roots[file] --[[@as vlroute.Node]]
end

return Contents
