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
---@field private places table<vlroute.DbtFile, integer> # in the batch
---@field private roots table<vlroute.DbtFile, vlroute.Node|false>
local Contents = {}
Contents.__index = Contents

---@param files vlroute.DbtFile[]
---@return vlroute.DbtContents
function Contents.read(files)
  local paths, places = {}, {}
  for i, file in ipairs(files) do
    paths[i], places[file] = file.file, i
  end
  return setmetatable({ batch = native.read(paths, limits.file_bytes), places = places, roots = {} }, Contents)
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

---Parses property files together, ahead of `yaml`. A fault in one waits for that.
---@param files vlroute.DbtFile[]
function Contents:parse(files)
  local texts = tables.map(files, function(file)
    return self.batch:text(self.places[file]) or ""
  end)
  local paths = tables.map(files, function(file)
    return file.file
  end)
  for i, root in ipairs(lazy_yaml(texts, paths)) do
    self.roots[files[i]] = root
  end
end

---@param file vlroute.DbtFile
---@return vlroute.Node
function Contents:yaml(file)
  return self.roots[file] or yaml.parse(self:text(file), file.file, { as_dbt = true })
end

return Contents
